"""Scores, statistics and the run record."""

from prompt_better.evaluate.evaluator import BaseEvaluator, DefaultEvaluator, load_evaluator
from prompt_better.evaluate.job import evaluate_prompt
from prompt_better.evaluate.loop import Scorer
from prompt_better.evaluate.record import Evaluation, EvaluationResult

__all__ = [
    "BaseEvaluator",
    "DefaultEvaluator",
    "Evaluation",
    "EvaluationResult",
    "Scorer",
    "evaluate_prompt",
    "load_evaluator",
]
