"""The sampling settings that are sent: an override, else the spec's, else the settings file's."""

from __future__ import annotations

from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec

DEFAULT_MAX_TOKENS = 500


def with_sampling(spec: PromptSpec, config: OptimizationConfig) -> tuple[PromptSpec, list[str]]:
    """The spec with no gap in its `config`, and a note for the report if it was overridden."""
    own, override = spec.config.temperature, config.student_temp_override
    temperature = next(t for t in (override, own, config.student.temperature) if t is not None)
    max_tokens = spec.config.max_tokens or config.student.max_tokens or DEFAULT_MAX_TOKENS
    notes = []
    if own is not None and temperature != own:
        notes.append(f"A flag or variable overrode the temperature: {temperature}, not {own}.")
    sampling = spec.config.replace(temperature=temperature, max_tokens=max_tokens)
    return spec.replace(config=sampling), notes
