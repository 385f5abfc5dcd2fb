"""`prompt_better`, the one key under which the TOML and YAML formats keep what a search adds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import model_validator

from prompt_better.formats.classes import JsonObjectOutput
from prompt_better.formats.dialogue import Dialogue
from prompt_better.spec.base import ClosedPart, refuse_unknown
from prompt_better.spec.contract import OWN_FIELDS, Contract
from prompt_better.spec.guide import StoredGuide
from prompt_better.spec.model import AsRead, PromptSpec
from prompt_better.spec.parts import Demos, Layout, PromptConfig, PromptTest


class Tuning(ClosedPart):
    config: PromptConfig | None = None
    layout: Layout | None = None
    outputs: list[dict[str, Any]] = []
    """Keys of a `prompt.json` field, laid over the declared output of that `name`."""
    demos: Demos | None = None
    guide: StoredGuide | None = None

    @model_validator(mode="after")
    def _has_no_slips(self) -> Self:
        for part in (self.config, self.layout, self.demos):
            if part is not None:
                refuse_unknown(part.model_extra or (), type(part).model_fields)
        return self


def assemble(
    name: str,
    metadata: Mapping[str, Any],
    dialogue: Dialogue,
    contract: Contract,
    tuning: Tuning | None,
    tests: Sequence[PromptTest] = (),
    hosted_model: str | None = None,
) -> PromptSpec:
    edits = tuning.outputs if tuning else []
    if contract.model is JsonObjectOutput and any(
        e.get("scored", e.get("name") != "root") for e in edits
    ):
        contract = OWN_FIELDS
    guide = tuning.guide if tuning else None
    as_read = AsRead(dialogue, contract, tests, hosted_model, unopened_guide=guide)
    keys: dict[str, Any] = {"outputs": contract.fields, "layout": dialogue.layout}
    if tuning:
        chosen = tuning.layout.model_dump(exclude_unset=True) if tuning.layout else {}
        keys |= {"config": tuning.config, "demos": tuning.demos}
        keys["outputs"] = contract.edited(tuning.outputs)
        keys["layout"] = dialogue.layout.replace(**chosen)
    instructions = {"prompt": dialogue.text, "context": dialogue.dialect.fields}
    return PromptSpec.model_validate(
        {"name": name, "instructions": instructions, "metadata": metadata, "as_read": as_read}
        | keys
    )
