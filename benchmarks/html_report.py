"""How fast a large report opens and filters in Chromium: `python -m benchmarks.html_report`."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import typer
from playwright.sync_api import Browser, expect, sync_playwright

from benchmarks.overhead.__main__ import OURS, SPEC, endpoints, make_cases, project, timed

ROUNDS = 5
LIMIT_SECONDS = 2
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def visit(browser: Browser, file: Path, count: int) -> dict[str, float]:
    """In a new tab, the seconds from each action until its cases are painted."""
    last = make_cases(count)[-1]  # Its label is "b", and the endpoint always says "a".
    with browser.new_page() as page:
        actions: dict[str, tuple[Callable[[], object], str]] = {
            "opens": (lambda: page.goto(file.as_uri()), f"of {count:,}."),
            "filters": (
                lambda: page.click("#filters button:has-text('wrong')"),
                f"of {count // 2:,}.",
            ),
            "searches": (
                lambda: page.fill("#search", f"{last['id']} {last['inputs']['text']}"),
                "1 of 1.",
            ),
        }
        seconds = {}
        for name, (act, tally) in actions.items():
            started = time.perf_counter()
            act()
            page.wait_for_selector(f"#tally:has-text('{tally}')", timeout=60_000)
            page.evaluate(_PAINTED)
            seconds[name] = time.perf_counter() - started
        expect(page.locator(".case .status .key")).to_have_text(last["id"])
    return seconds


def main(count: int = typer.Option(10_000, min=2, help="An even number of cases.")) -> None:
    pool = [{"inputs": c["inputs"], "output": c["reference_output"]} for c in make_cases(1000, 1)]
    with endpoints() as (url,), project(count) as arguments:
        folder = Path(str(arguments[2]), "Sort")
        for keys in ({}, {"demos": {"nearest": 4, "pool": pool}}):
            (folder / "prompt.json").write_text(json.dumps(SPEC | keys))
            timed([*OURS, *arguments], url)
        timed([*OURS, "compare", *arguments[1:5]])
        slowest = 0.0
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for file in (folder / "results" / name for name in ("report.html", "compare.html")):
                visits = [visit(browser, file, count) for _ in range(ROUNDS)]
                medians = {name: median(each[name] for each in visits) for name in visits[0]}
                figures = ", ".join(f"{name} in {value:.2f} s" for name, value in medians.items())
                print(
                    f"{file.name}, {count:,} cases, {file.stat().st_size / 1e6:.1f} MB: {figures}"
                )
                slowest = max(slowest, *medians.values())
    if slowest > LIMIT_SECONDS:
        raise SystemExit(f"That is over {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    typer.run(main)
