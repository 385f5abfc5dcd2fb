"""What `import prompt_better` offers."""

from __future__ import annotations

from contextlib import closing

from prompt_better.errors import (
    InputError,
    ModelError,
    OutputError,
    PromptBetterError,
    PromptNotFoundError,
    TemplateError,
)
from prompt_better.evaluate.assertions import Observed, register_assertion
from prompt_better.evaluate.suite import tests_of
from prompt_better.evaluate.testing import Rehearsal, Tester
from prompt_better.evaluate.verdicts import TestVerdict, verdicts
from prompt_better.models import Reply
from prompt_better.review.lint import Finding, lint_spec
from prompt_better.runtime.events import RunEvent, drain, dropped_events
from prompt_better.runtime.executors import PreparedPrompt, ScriptedModel
from prompt_better.runtime.hooks import (
    JudgeHook,
    OpenTelemetryHook,
    RunEvaluation,
    RunLog,
    RunUsage,
    Sampled,
    UsageHook,
)
from prompt_better.runtime.prompt import Prompt
from prompt_better.runtime.registry import PromptRegistry, load_prompt, loads_prompt, save_prompt
from prompt_better.runtime.run import Result
from prompt_better.runtime.stream import Stream
from prompt_better.spec.classes import JsonArrayOutput, JsonObjectOutput
from prompt_better.spec.values import Record

__all__ = [
    "Finding",
    "InputError",
    "JsonArrayOutput",
    "JsonObjectOutput",
    "JudgeHook",
    "ModelError",
    "Observed",
    "OpenTelemetryHook",
    "OutputError",
    "PreparedPrompt",
    "Prompt",
    "PromptBetterError",
    "PromptNotFoundError",
    "PromptRegistry",
    "Record",
    "Reply",
    "Result",
    "RunEvaluation",
    "RunEvent",
    "RunLog",
    "RunUsage",
    "Sampled",
    "ScriptedModel",
    "Stream",
    "TemplateError",
    "TestVerdict",
    "UsageHook",
    "drain",
    "dropped_events",
    "lint_prompt",
    "load_prompt",
    "loads_prompt",
    "register_assertion",
    "run_tests",
    "save_prompt",
]


def lint_prompt(prompt: Prompt) -> list[Finding]:
    return lint_spec(prompt.spec, prompt.settings)


def run_tests(
    prompt: Prompt, *, repeat: int = 1, judge_model: str | None = None
) -> list[TestVerdict]:
    """The prompt's own tests and those beside it, on its model or its executor."""
    how = Rehearsal(repeat, judge_model=judge_model, mode="off" if prompt.executor else "auto")
    with closing(Tester(how)) as tester:
        return verdicts(
            tester.run(prompt.spec, tests_of(prompt.spec), prompt.settings, prompt.executor)
        )
