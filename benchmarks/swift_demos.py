"""How long generated Swift takes to compile and to choose from a pool of 1,000 demos.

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
from prompt_better.files import json_document, read_json
from prompt_better.formats import load_spec
from prompt_better.writing import write_file
from tests.support.swift import toolchain

EXAMPLE = toolchain.ROOT / "example" / "prompts" / "TicketTriage"
POOL, QUERIES = 1000, 500


def main() -> None:
    rng = random.Random(0)
    cases = load_cases(load_spec(EXAMPLE / "prompt.json"))
    # The example has too few tickets, so each text is two of them.
    pairs = [rng.sample(cases, 2) for _ in range(POOL + QUERIES)]
    texts = [" ".join(case.inputs["text"] for case in pair) for pair in pairs]
    pool = [
        {"inputs": {"text": text}, "output": first.reference_output}
        for text, (first, _) in zip(texts[:POOL], pairs, strict=False)
    ]
    flags = ("-O", *toolchain.core("-O").flags)
    with TemporaryDirectory() as name:
        folder = Path(name)
        demos = {"nearest": 8, "vote": 1, "pool": pool}
        write_file(
            folder / "prompt.json",
            json_document(read_json(EXAMPLE / "prompt.json") | {"demos": demos}),
        )
        (source,) = generate(folder / "prompt.json", folder / "TicketTriage.swift")
        before = children_seconds()
        timer = Path(__file__).with_suffix(".swift")
        toolchain.swiftc(*flags, source.path, timer, "-o", folder / "timer")
        compiling = children_seconds() - before
        queries = "\n".join(texts[POOL:])
        output = subprocess.check_output([folder / "timer"], input=queries, text=True)
    loading, *choosing = map(float, output.split())
    print(f"Compiling and linking {len(source.text) // 1000} kB of Swift: {compiling:.1f} s")
    print(f"First use, which reads and indexes the pool: {loading:.0f} ms")
    print(
        f"Choosing 8 of {POOL} with the vote, and building the request: "
        f"median {median(choosing):.2f} ms, 99th percentile {quantiles(choosing, n=100)[-1]:.2f} ms"
    )


if __name__ == "__main__":
    main()
