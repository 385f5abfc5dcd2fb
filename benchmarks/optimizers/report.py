"""Redraw `docs/benchmarks.md`: `python -m benchmarks.optimizers.report`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.optimizers.lineup import CONTENDERS
from benchmarks.optimizers.proxy import Cost
from benchmarks.optimizers.results import (
    RESULTS,
    STUDENT,
    Result,
    read_results,
)
from prompt_better.files import read_text
from prompt_better.scoring.stats import share_interval
from prompt_better.writing import write_file

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
_UNITS = {"seconds": "All seconds", "computed_tokens": "All computed tokens", "calls": "All calls"}
Runs = dict[str, dict[str, list[Result]]]


def by_contender_and_task(results: Iterable[Result]) -> Runs:
    runs: Runs = defaultdict(lambda: defaultdict(list))
    for result in results:
        suffix = "" if result.student == STUDENT else f" on {result.student.rpartition('/')[2]}"
        runs[result.contender + suffix][result.task].append(result)
    return dict(sorted(runs.items(), key=lambda pair: _rank(pair[0])))


def _rank(contender: str) -> tuple[bool, int]:
    name, _, student = contender.partition(" on ")
    return bool(student), list(CONTENDERS).index(name)


def timed_alike(results: Sequence[Result]) -> list[Result]:
    """Those on the server of the latest run, whose seconds can be compared."""
    return [result for result in results if result.server == results[-1].server]


def case_scores(seeds: Sequence[Result]) -> list[float]:
    return [fmean(scores) for scores in zip(*(run.scores for run in seeds), strict=True)]


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def score_table(runs: Runs) -> str:
    tasks = sorted({task for by_task in runs.values() for task in by_task})
    rows = []
    for contender, by_task in runs.items():
        scores = {task: case_scores(seeds) for task, seeds in by_task.items()}
        cells = [_with_interval(scores[task]) if task in scores else "not run" for task in tasks]
        mean = f"{fmean(map(fmean, scores.values())):.3f}" if len(scores) == len(tasks) else ""
        rows.append([contender, str(min(map(len, by_task.values()))), *cells, mean])
    return markdown(["Contender", "Fewest seeds", *tasks, "Mean"], rows)


def _with_interval(scores: list[float]) -> str:
    low, high = share_interval(fmean(scores), len(scores))
    return f"{fmean(scores):.2f} ({low:.2f}-{high:.2f})"


def difference_table(runs: Runs) -> str:
    """Each contender less `ours`, case by case. Our own variants meet it at the same seeds."""
    rows = []
    for contender, by_task in runs.items():
        changes: list[float] = []
        for task, seeds in by_task.items():
            ours = runs["ours"][task]
            if contender.startswith("ours"):
                ours = [run for run in ours if run.seed in {other.seed for other in seeds}]
            changes += _paired(case_scores(seeds), case_scores(ours))
        if contender != "ours":
            rows.append([contender, str(len(by_task)), _change(changes, digits=3)])
    return markdown(["Contender", "Tasks", "Its score less that of `ours`"], rows)


def _paired(after: Sequence[float], before: Sequence[float]) -> list[float]:
    return [new - old for new, old in zip(after, before, strict=True)]


def _change(changes: Sequence[float], digits: int = 2) -> str:
    margin = 1.96 * stdev(changes) / len(changes) ** 0.5
    return f"{fmean(changes):+.{digits}f} ± {margin:.{digits}f}"


def cost_table(runs: Runs) -> str:
    """A row for each run."""
    header = ["Contender", "Task", "Seed", "Student calls", "Computed tokens", "Student s"]
    header += ["Teacher s", "Winner", "Its prompt tokens", "Its longest call", "Its CPU s a call"]
    rows = [
        [
            *(contender, task, str(run.seed), str(run.search.calls)),
            f"{run.search.computed_tokens:,}",
            f"{run.search.seconds:,.0f}",
            f"{run.teacher.seconds:,.0f}",
            run.winner,
            f"{run.test.prompt_tokens / run.test.calls:,.0f}",
            f"{run.test.longest_call:,}" if run.test.longest_call else "",
            f"{run.test.seconds / run.test.calls:.2f}",
        ]
        for contender, by_task in runs.items()
        for task, seeds in sorted(by_task.items())
        for run in seeds
        if run.test.calls
    ]
    return markdown(header, rows)


def time_table(runs: Runs) -> str:
    """A row for each seed of ours that has met MIPROv2 on every task."""
    theirs = {task: seeds[0].search for task, seeds in sorted(runs.get("miprov2", {}).items())}
    by_seed: dict[tuple[str, int], dict[str, Cost]] = defaultdict(dict)
    for contender in ("ours", "ours-20-calls"):
        for run in chain(*runs.get(contender, {}).values()):
            by_seed[contender, run.seed][run.task] = run.search
    rows = [
        [
            f"{contender}, seed {seed}",
            *(f"{own[task].seconds / theirs[task].seconds:.2f}" for task in theirs),
            *(f"{_total(own, unit) / _total(theirs, unit):.2f}" for unit in _UNITS),
        ]
        for (contender, seed), own in by_seed.items()
        if own.keys() == theirs.keys()
    ]
    return markdown(["Share of MIPROv2's", *theirs, *_UNITS.values()], rows)


def _total(costs: dict[str, Cost], unit: str) -> float:
    return sum(float(getattr(cost, unit)) for cost in costs.values())


def plot(runs: Runs, target: Path) -> None:
    from matplotlib.figure import Figure

    tasks = sorted({task for by_task in runs.values() for task in by_task})
    figure = Figure(figsize=(2.4 * len(tasks), 3.2), layout="constrained")
    panels = figure.subplots(1, len(tasks), sharex=True, sharey=True, squeeze=False)[0]
    markers = {}
    for panel, task in zip(panels, tasks, strict=True):
        for number, (contender, by_task) in enumerate(runs.items()):
            if seeds := by_task.get(task):
                seconds = [run.search.seconds for run in seeds]
                scores = [fmean(run.scores) for run in seeds]
                shape = "o" if contender.startswith("ours") else "s" if any(seconds) else "x"
                markers[contender] = panel.scatter(seconds, scores, c=f"C{number}", marker=shape)
        panel.set_xscale("symlog", linthresh=10, linscale=0.5)
        panel.set(title=task, ylim=(0, 1))
        panel.grid(alpha=0.3)
    panels[0].set_xlim(left=-4)
    figure.supxlabel("Student seconds spent optimizing")
    figure.supylabel("Test score")
    figure.legend(markers.values(), markers.keys(), loc="outside right center")
    figure.savefig(target, dpi=90)


def main() -> None:
    results, page = read_results(RESULTS), read_text(PAGE)
    main_study = [result for result in results if result.student == STUDENT]
    timed = timed_alike(main_study)
    free = [result for result in main_study if not result.search.calls and result not in timed]
    tables = {
        "scores": score_table(by_contender_and_task(results)),
        "differences": difference_table(by_contender_and_task(main_study)),
        "time": time_table(by_contender_and_task(timed)),
        "costs": cost_table(by_contender_and_task(timed_alike(results))),
    }
    for name, table in tables.items():
        before, _, after = re.split(rf"<!-- /?{name} -->", page)
        page = f"{before}<!-- {name} -->\n{table}\n<!-- /{name} -->{after}"
    write_file(PAGE, page, backup=False)
    plot(by_contender_and_task(timed + free), PAGE.with_name("score-against-time.png"))


if __name__ == "__main__":
    main()
