"""A spec's fields and cases in DSPy's terms, and back."""

from __future__ import annotations

import keyword
from collections.abc import Mapping, Sequence
from typing import Any

import dspy

from prompt_better.cases import Case
from prompt_better.spec import Demo, Message, PromptFieldSpec, PromptSpec

HISTORY = "conversation_history"
_RESERVED = {
    *("augmented", "base", "config", "demos", "fields", "instructions", "lm", "logprobs"),
    *("prediction", "score", "self", "signature", HISTORY),
    *dir(dspy.Signature),
    *dir(type(dspy.Signature)),
    *dir(dspy.Prediction),
}


def input_names(spec: PromptSpec) -> dict[str, str]:
    """Each input's name in DSPy: its own, unless DSPy or Pydantic would choke on that."""
    return _aliases(spec.inputs, "input", set())


def output_names(spec: PromptSpec) -> dict[str, str]:
    return _aliases(spec.outputs, "output", set(input_names(spec).values()))


def _aliases(fields: Sequence[PromptFieldSpec], role: str, taken: set[str]) -> dict[str, str]:
    def is_safe(name: str) -> bool:
        is_ours = name.startswith(("_", "dspy_", "model_", "input_field", "output_field"))
        is_taken = name in _RESERVED or name in taken or keyword.iskeyword(name)
        return name.isidentifier() and not (is_ours or is_taken)

    return {f.name: f.name if is_safe(f.name) else f"{role}_field{n}" for n, f in enumerate(fields)}


def build_dspy_signature(spec: PromptSpec, *, with_history: bool = False) -> type[dspy.Signature]:
    """Its instructions are the template's fixed text. Values are checked by us, not by DSPy."""
    inputs, outputs = input_names(spec), output_names(spec)
    fields = {inputs[f.name]: (Any, dspy.InputField(desc=f.desc)) for f in spec.inputs}
    if with_history or not fields:
        fields[HISTORY] = (Any, dspy.InputField(desc="Earlier turns.", default=[]))
    fields |= {outputs[f.name]: (Any, dspy.OutputField(desc=f.desc)) for f in spec.outputs}
    return dspy.Signature(fields, spec.template.fixed)  # type: ignore[no-any-return]


def to_example(spec: PromptSpec, source: Case | Demo) -> dspy.Example:
    demo = source.as_demo() if isinstance(source, Case) else source
    inputs = {alias: demo.inputs.get(name) for name, alias in input_names(spec).items()}
    if demo.history:
        inputs[HISTORY] = [dict(turn) for turn in demo.history]
    outputs = {alias: demo.output.get(name) for name, alias in output_names(spec).items()}
    return dspy.Example(**inputs, **outputs).with_inputs(*inputs)


def inputs_of(spec: PromptSpec, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[Message]]:
    named = {name: values.get(alias, values.get(name)) for name, alias in input_names(spec).items()}
    return spec.read_inputs(named), [Message(**turn) for turn in values.get(HISTORY) or []]


def prediction_to_dict(prediction: Any, spec: PromptSpec) -> dict[str, Any]:
    """The outputs under the user's names."""
    if isinstance(prediction, Mapping | dspy.Example):
        return {name: prediction.get(alias) for name, alias in output_names(spec).items()}
    return {name: getattr(prediction, alias, None) for name, alias in output_names(spec).items()}
