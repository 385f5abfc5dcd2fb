"""The prompts that we send to the teacher, and the classes of their outputs."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, Field

from prompt_better.settings import EndpointConfig
from prompt_better.spec import PromptConfig, PromptSpec, load_spec

TEACHER_MAX_TOKENS = 1024
# llama.cpp ignores bounds on a number, and a small teacher talks until it is cut off.
GRADES = [0, 0.25, 0.5, 0.75, 1]
LONGEST_REASON = 240


class Grade(BaseModel):
    rationale: str | None = Field(
        None, description="One short sentence: what matches and what does not."
    )
    score: float = Field(
        ge=0,
        le=1,
        description="1 if the candidate is right, 0.5 if it is partly right, 0 if it is wrong.",
    )


class Revision(BaseModel):
    instruction: str = Field(description="A better prompt, in at most two sentences.")
    field_hint: str = Field(description="One sentence that says how to get this field right.")


class Verdict(BaseModel):
    rationale: str = Field(
        description="One short sentence: what meets the expectation and what does not.",
        json_schema_extra={"maxLength": LONGEST_REASON},
    )
    score: float = Field(
        ge=0,
        le=1,
        description="1 if the expectation is met, 0.5 if it is partly met, 0 if it is not.",
        json_schema_extra={"enum": [*GRADES]},
    )
    prompt_suggestion: str = Field(
        "",
        description="How the prompt should change. Empty if the expectation is met.",
        json_schema_extra={"maxLength": LONGEST_REASON},
    )
    test_suggestion: str = Field(
        "",
        description="How the expectation should change. Empty unless it is unclear or unfair.",
        json_schema_extra={"maxLength": LONGEST_REASON},
    )


def own_prompt(name: str, sampling: PromptConfig) -> PromptSpec:
    path = Path(__file__).parents[1] / "prompts" / f"{name}.prompt.toml"
    return load_spec(path).replace(config=sampling)


def teacher_sampling(teacher: EndpointConfig, temperature: float) -> PromptConfig:
    return PromptConfig(
        temperature=temperature, max_tokens=teacher.max_tokens or TEACHER_MAX_TOKENS
    )
