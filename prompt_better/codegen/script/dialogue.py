"""A whole dialogue, or the reason why generated code could not send it."""

from __future__ import annotations

from typing import Any

from prompt_better.codegen.script.from_filters import filters_block
from prompt_better.codegen.script.from_jinja import jinja_block
from prompt_better.errors import InputError, placed
from prompt_better.render.guide import reply_guide
from prompt_better.spec import PromptSpec
from prompt_better.spec.dialects.filters import FilterDialect
from prompt_better.spec.dialects.jinja import JinjaDialect
from prompt_better.spec.dialogue import Dialogue


def dialogue_script(spec: PromptSpec, dialogue: Dialogue) -> dict[str, Any]:
    with placed(f"{spec.source_path}: cannot be compiled"):
        _check_output(spec)
        for index, turn in enumerate(dialogue.turns):  # As written, so that lines are the author's.
            with placed(dialogue.describe(index)):
                _block(dialogue, turn.template)
        opening, question = dialogue.arranged(spec.layout.instructions)
        if [turn.role for turn in question if turn.role != "system"][-1:] != ["user"]:
            raise InputError("a model on a device answers a user's turn. End with a user message.")
    return {
        "opening": [[role, _block(dialogue, text)] for role, text in opening],
        "question": [[role, _block(dialogue, text)] for role, text in question],
        "guide": reply_guide(spec) if spec.layout.describe_fields else "",
        "null_if_absent": [field.name for field in spec.inputs if dialogue.dialect.schema],
        "text_output": spec.outputs[0].name if spec.is_bare else None,
    }


def _check_output(spec: PromptSpec) -> None:
    if spec.contract and not spec.contract.is_exact:
        raise InputError(
            "its output needs more than named fields with types, labels, ranges and counts, and "
            "generated types hold only those. Remove the rest, such as a maxLength or free JSON."
        )


def _block(dialogue: Dialogue, template: str) -> list[Any]:
    dialect = dialogue.dialect
    if isinstance(dialect, JinjaDialect):
        return jinja_block(template, dialect.partials)
    assert isinstance(dialect, FilterDialect)
    return filters_block(template, dialect)
