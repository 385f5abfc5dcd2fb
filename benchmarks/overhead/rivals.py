"""The same evaluation without us: `python -m benchmarks.overhead.rivals bare|dspy URL CASES`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any, Literal


def bare(url: str, cases: list[dict[str, Any]]) -> float:
    import openai

    client = openai.OpenAI(base_url=url, api_key="local")
    schema: dict[str, object] = {"type": "object", "properties": {"label": {"enum": ["a", "b"]}}}
    right = 0
    for case in cases:
        completion = client.chat.completions.create(
            model="m",
            messages=[{"role": "user", "content": f"Label it.\n\n{case['inputs']['text']}"}],
            response_format={"type": "json_schema", "json_schema": {"name": "P", "schema": schema}},
        )
        right += json.loads(completion.choices[0].message.content or "") == case["reference_output"]
    return right / len(cases)


def with_dspy(url: str, cases: list[dict[str, Any]]) -> float:
    import dspy

    fields = {"text": (str, dspy.InputField()), "label": (Literal["a", "b"], dspy.OutputField())}
    examples = [
        dspy.Example(**c["inputs"], **c["reference_output"]).with_inputs("text") for c in cases
    ]
    lm = dspy.LM("openai/m", model_type="chat", api_base=url, api_key="local", cache=False)
    evaluate = dspy.Evaluate(devset=examples, metric=lambda gold, pred: gold.label == pred.label)
    with dspy.context(lm=lm, adapter=dspy.JSONAdapter()):
        return float(evaluate(dspy.Predict(dspy.Signature(fields, "Label it."))).score) / 100


if __name__ == "__main__":
    rival, address, path = sys.argv[1:]
    rows = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    share = {"bare": bare, "dspy": with_dspy}[rival](address, rows)
    sys.exit(0 if share == 0.5 else f"{rival} scored {share}, not 0.5")
