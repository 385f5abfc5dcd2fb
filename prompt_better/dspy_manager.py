"""What plug-ins and scripts import to evaluate and optimize."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from prompt_better.errors import ModelError
from prompt_better.evaluate import (
    BaseEvaluator,
    DefaultEvaluator,
    EvaluationResult,
    evaluate_prompt,
    load_evaluator,
)
from prompt_better.files import parse_json
from prompt_better.models import Client
from prompt_better.optimize import BaseOptimizer, load_optimizer, optimize_prompt
from prompt_better.optimize.default import DefaultOptimizer
from prompt_better.render import Request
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
    "evaluate_prompt",
    "load_evaluator",
    "load_optimizer",
    "load_settings",
    "optimize_prompt",
]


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
