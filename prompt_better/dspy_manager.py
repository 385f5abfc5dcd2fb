"""What plug-ins and scripts import to evaluate, optimize and compare."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from prompt_better.errors import ModelError
from prompt_better.evaluate import (
    BaseEvaluator,
    DefaultEvaluator,
    Evaluation,
    EvaluationResult,
    load_evaluator,
)
from prompt_better.files import parse_json
from prompt_better.models import Client
from prompt_better.optimize import BaseOptimizer, OptimizeReport, load_optimizer, prepare_jobs
from prompt_better.optimize.default import DefaultOptimizer
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Request
from prompt_better.report.compare import CompareReport, compare_and_report, report_of
from prompt_better.report.jobs import evaluate_and_report, optimize_and_report
from prompt_better.runtime import teacher_sampling
from prompt_better.runtime.answer import json_part
from prompt_better.settings import EndpointConfig, OptimizationConfig, load_settings

__all__ = [
    "BaseEvaluator",
    "BaseOptimizer",
    "DefaultEvaluator",
    "DefaultOptimizer",
    "EndpointConfig",
    "EvaluationResult",
    "OptimizationConfig",
    "call_json_schema",
    "compare",
    "evaluate_prompt",
    "load_evaluator",
    "load_optimizer",
    "load_settings",
    "optimize_prompt",
]


def evaluate_prompt(
    config: OptimizationConfig, progress: Progress = SILENT, *, sealed: bool = False
) -> dict[str, Evaluation]:
    """`prompt-better evaluate`, with the same result files."""
    published = evaluate_and_report(config, progress, sealed=sealed)
    return {name: each.report for name, each in published.items()}


def optimize_prompt(
    config: OptimizationConfig, progress: Progress = SILENT
) -> dict[str, OptimizeReport]:
    """`prompt-better optimize`, with the same result files."""
    published = optimize_and_report(prepare_jobs(config, progress), progress)
    return {name: each.report for name, each in published.items()}


def compare(
    config: OptimizationConfig,
    progress: Progress = SILENT,
    *,
    prompts: Sequence[str] = (),
    models: Sequence[str] = (),
    runs: Sequence[str] = (),
    sealed: bool = False,
) -> CompareReport:
    """`prompt-better compare`. A regression is its verdict, and raises nothing."""
    return report_of(
        compare_and_report(
            config, progress, prompts=prompts, models=models, runs=runs, sealed=sealed
        )
    )


def call_json_schema(
    config: EndpointConfig,
    messages: list[dict[str, str]],
    json_schema: dict[str, Any],
    temperature: float | None = None,
) -> Any:
    """One schema-bound call, as a plug-in's own grader needs it."""
    sampling = teacher_sampling(config, config.temperature if temperature is None else temperature)
    with closing(Client(config, "model")) as client:
        reply = client.complete(Request(messages, json_schema, sampling))
    if reply.ending != "stop":
        raise ModelError(f"{config.model} gave no whole reply ({reply.ending}): {reply.text:.300}")
    return parse_json(json_part(reply.text), f"The reply of {config.model}")
