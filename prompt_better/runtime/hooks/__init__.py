"""Hooks that come with the package. None records inputs or outputs unless it is told to."""

from prompt_better.runtime.hooks.judging import JudgeHook, RunEvaluation, Sampled
from prompt_better.runtime.hooks.run_log import RunLog
from prompt_better.runtime.hooks.spans import OpenTelemetryHook
from prompt_better.runtime.hooks.usage import RunUsage, UsageHook

__all__ = [
    "JudgeHook",
    "OpenTelemetryHook",
    "RunEvaluation",
    "RunLog",
    "RunUsage",
    "Sampled",
    "UsageHook",
]
