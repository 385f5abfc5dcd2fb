"""What the labels reveal about the outputs, at no student cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prompt_better.cases import Case
from prompt_better.runtime.program import is_quote
from prompt_better.spec import Demos, PromptFieldSpec, PromptSpec
from prompt_better.spec.labels import listed_options

MIN_QUOTES = 10


def with_hints(spec: PromptSpec, cases: Sequence[Case]) -> PromptSpec:
    """The spec, less its demos, with `enum` and `quoted` wherever the cases bear them out."""
    outputs = [_hinted(field, spec, cases) if field.scored else field for field in spec.outputs]
    return spec.replace(outputs=outputs, **({"demos": Demos()} if spec.demos != Demos() else {}))


def described(spec: PromptSpec) -> PromptSpec:
    """The spec with its outputs explained in words, without which the model sees no description."""
    if spec.layout.describe_fields:
        return spec
    return spec.replace(layout=spec.layout.replace(describe_fields=True))


def _hinted(field: PromptFieldSpec, spec: PromptSpec, cases: Sequence[Case]) -> PromptFieldSpec:
    if field.value_type != "string" or field.enum or field.quoted:
        return field
    labelled = [(value, case) for case in cases for value in _values(field, case)]
    labels = {value for value, _ in labelled}
    if len(labels) >= 2:
        for text in (field.desc, spec.template.fixed):
            if options := listed_options(text, labels):
                return field.replace(enum=options)
    are_quotes = len(labelled) >= MIN_QUOTES and all(is_quote(v, c.key) for v, c in labelled)
    return field.replace(quoted=True) if are_quotes and field.can_be_quoted else field


def _values(field: PromptFieldSpec, case: Case) -> Iterator[str]:
    value = case.reference_output[field.name]
    if value is not None:
        yield from value if field.is_array else [value]
