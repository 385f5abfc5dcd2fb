"""How long generated Swift takes to compile, to choose from 1,000 demos, and to guess.

Run `python -m benchmarks.swift_demos`. Times are CPU time, in a release build.
"""

from __future__ import annotations

import random
import subprocess
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.cpu import children_seconds
from prompt_better.cases import load_cases
from prompt_better.codegen import generate
from prompt_better.formats import load_spec, save_spec
from prompt_better.guide.fit import fit_tables
from prompt_better.spec import Guide, PromptSpec
from tests.support.swift import toolchain

EXAMPLE = toolchain.ROOT / "example" / "prompts" / "TicketTriage"
POOL, QUERIES = 1000, 500


def main() -> None:
    rng = random.Random(0)
    spec = load_spec(EXAMPLE / "prompt.json")
    cases = load_cases(spec)
    # The example has too few tickets, so each text is two of them.
    pairs = [rng.sample(cases, 2) for _ in range(POOL + QUERIES)]
    texts = [" ".join(case.inputs["text"] for case in pair) for pair in pairs]
    pool = [
        {"inputs": {"text": text}, "output": first.reference_output}
        for text, (first, _) in zip(texts[:POOL], pairs, strict=False)
    ]
    print(f"Choosing 8 of {POOL} demos with the vote, and building the request")
    measure(spec.replace(demos={"nearest": 8, "vote": 1, "pool": pool}), texts[POOL:])
    guide = Guide(tables=fit_tables(spec, cases, range(len(cases))))
    print(f"A guess by a guide that is fitted to {len(cases)} cases")
    measure(spec.replace(guide=guide), [case.inputs["text"] for case in cases] * 3, "guess")


def measure(spec: PromptSpec, texts: list[str], *arguments: str) -> None:
    flags = ("-O", *toolchain.core("-O").flags)
    with TemporaryDirectory() as name:
        folder = Path(name)
        save_spec(spec, folder / "prompt.json")
        (source,) = generate(folder / "prompt.json", folder / "TicketTriage.swift")
        before = children_seconds()
        timer = Path(__file__).with_suffix(".swift")
        toolchain.swiftc(*flags, source.path, timer, "-o", folder / "timer")
        compiling = children_seconds() - before
        command = [str(folder / "timer"), *arguments]
        output = subprocess.check_output(command, input="\n".join(texts), text=True)
    loading, *calls = map(float, output.split())
    slow = quantiles(calls, n=100)[-1]
    print(f"  Median {median(calls):.2f} ms, 99th percentile {slow:.2f} ms")
    print(f"  First use, which reads and indexes: {loading:.0f} ms")
    size = len(source.text.encode()) // 1000
    print(f"  Compiling and linking {size} kB of Swift: {compiling:.1f} s")


if __name__ == "__main__":
    main()
