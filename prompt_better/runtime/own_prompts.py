"""The prompts that we send to the teacher."""

from __future__ import annotations

from pathlib import Path

from prompt_better.settings import EndpointConfig
from prompt_better.spec import PromptConfig, PromptSpec, load_spec

TEACHER_MAX_TOKENS = 1024


def own_prompt(name: str, sampling: PromptConfig) -> PromptSpec:
    return load_spec(Path(__file__).parents[1] / "prompts" / f"{name}.json").replace(
        config=sampling
    )


def teacher_sampling(teacher: EndpointConfig, temperature: float) -> PromptConfig:
    return PromptConfig(
        temperature=temperature, max_tokens=teacher.max_tokens or TEACHER_MAX_TOKENS
    )
