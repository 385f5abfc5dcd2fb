"""The names that prompt-better 0.1.2 had. New code imports `prompt_better` itself."""

from __future__ import annotations

from typing import Any

from prompt_better.api import call_json_schema
from prompt_better.commands import run_comparison, run_evaluations, run_searches
from prompt_better.progress import SILENT, Progress
from prompt_better.report.json_reports import (
    CompareReport,
    Evaluation,
    EvaluationResult,
    OptimizeReport,
)
from prompt_better.scoring.evaluator import BaseEvaluator, DefaultEvaluator, load_evaluator
from prompt_better.search.base import BaseOptimizer, load_optimizer
from prompt_better.search.default import DefaultOptimizer
from prompt_better.search.job import prepare_searches
from prompt_better.settings import EndpointConfig, Settings, load_settings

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


OptimizationConfig = Settings


def evaluate_prompt(
    config: Settings, progress: Progress = SILENT, *, sealed: bool = False
) -> dict[str, Evaluation]:
    runs = run_evaluations(config, progress, sealed=sealed)
    return {run.summary.prompt_name: Evaluation.of(run) for run in runs}


def optimize_prompt(config: Settings, progress: Progress = SILENT) -> dict[str, OptimizeReport]:
    runs = (found.run for found in run_searches(prepare_searches(config, progress), progress))
    return {run.summary.prompt_name: OptimizeReport.of(run) for run in runs}


def compare(config: Settings, progress: Progress = SILENT, **sides: Any) -> CompareReport:
    return CompareReport.of(run_comparison(config, progress, **sides))
