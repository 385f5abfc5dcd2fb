"""The prompts that we send to the teacher, and the classes of their outputs."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from prompt_better.formats import load_spec
from prompt_better.settings import EndpointConfig
from prompt_better.spec import PromptConfig, PromptSpec

TEACHER_MAX_TOKENS = 1024
# llama.cpp ignores bounds on a number, and a small teacher talks until it is cut off.
GRADES = [0, 0.25, 0.5, 0.75, 1]
LONGEST_REASON = 240


# In the schema only: a longer reason, or a grade in between, is still read.
_Reason = Annotated[str, Field(json_schema_extra={"maxLength": LONGEST_REASON})]
_Score = Annotated[float, Field(ge=0, le=1, json_schema_extra={"enum": [*GRADES]})]


class Revision(BaseModel):
    instruction: str = Field(description="A better prompt, in at most two sentences.")
    field_hint: str = Field(description="One sentence that says how to get this field right.")


class Grade(BaseModel):
    model_config = ConfigDict(title="Verdict")  # Recorded requests hold this title.

    rationale: _Reason = Field(
        description="One short sentence: what meets the expectation and what does not."
    )
    score: _Score = Field(
        description="1 if the expectation is met, 0.5 if it is partly met, 0 if it is not."
    )
    prompt_suggestion: _Reason = Field(
        "", description="How the prompt should change. Empty if the expectation is met."
    )
    test_suggestion: _Reason = Field(
        "", description="How the expectation should change. Empty unless it is unclear or unfair."
    )


_Name = Annotated[str, Field(json_schema_extra={"maxLength": 48})]
OutputType = Literal["choice", "choices", "boolean", "integer", "number", "date", "text", "list"]


class WantedInput(BaseModel):
    name: _Name
    description: _Reason


class WantedOutput(WantedInput):
    type: OutputType
    labels: list[_Name] = Field(max_length=100, description="Empty unless it is a choice.")
    optional: bool = Field(description="Whether some inputs have no such value.")


class Analysis(BaseModel):
    name: _Name
    inputs: list[WantedInput] = Field(min_length=1, max_length=6)
    outputs: list[WantedOutput] = Field(min_length=1, max_length=12)
    rules: list[_Reason] = Field(max_length=16)


class Situations(BaseModel):
    subjects: list[_Name] = Field(min_length=1, max_length=8, json_schema_extra={"minItems": 8})


class Wording(BaseModel):
    instruction: str


class Edit(BaseModel):
    old: str = Field(description="A piece of the file, copied exactly.")
    new: str = Field(description="What replaces it.")


def own_prompt(name: str, sampling: PromptConfig) -> PromptSpec:
    path = Path(__file__).parents[1] / "prompts" / f"{name}.prompt.toml"
    return load_spec(path).replace(config=sampling)


def teacher_sampling(teacher: EndpointConfig, temperature: float) -> PromptConfig:
    return PromptConfig(
        temperature=temperature, max_tokens=teacher.max_tokens or TEACHER_MAX_TOKENS
    )
