"""The scoring rules, which a plug-in can replace one by one."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from statistics import fmean
from typing import Any

from pydantic import ValidationError

from prompt_better.cases import Case
from prompt_better.evaluate.compare import similarities
from prompt_better.evaluate.judge import Grade, Judge
from prompt_better.models import Client
from prompt_better.plugins import load_plugin
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec
from prompt_better.spec.values import to_json

Output = Mapping[str, Any]


class BaseEvaluator:
    """Subclass it and override any method. Methods may be called from several threads."""

    structural_weight = 0.55
    similarity_weight = 0.45
    judge: Judge | None = None

    def structural_score(self, spec: PromptSpec, candidate: Output) -> float:
        """The share of outputs that satisfy the schema."""
        try:
            spec.output_model.model_validate_json(to_json(dict(candidate)))
        except ValidationError as error:
            broken = {problem["loc"][0] for problem in error.errors()}
            return fmean(field.name not in broken for field in spec.outputs)
        return 1.0

    def similarity_score(self, spec: PromptSpec, reference: Output, candidate: Output) -> float:
        return fmean(similarities(spec.scored_outputs, reference, candidate).values())

    def teacher_score(
        self,
        spec: PromptSpec,
        example: Case,
        candidate: Output,
        specs: Mapping[str, PromptSpec],
        config: OptimizationConfig,
    ) -> Grade:
        if self.judge:
            return self.judge.grade(example, candidate)
        if config.teacher is None:
            return None, None
        with closing(Client(config.teacher, "teacher")) as teacher:
            return Judge(teacher, config, spec).grade(example, candidate)

    def aggregate_score(
        self, spec: PromptSpec, structural: float, similarity: float, teacher_score: float | None
    ) -> float:
        own = spec.metadata
        weights = (
            self.structural_weight if own.structural_weight is None else own.structural_weight,
            self.similarity_weight if own.similarity_weight is None else own.similarity_weight,
        )
        base = weights[0] * structural + weights[1] * similarity if similarity else 0.0
        return base if teacher_score is None else (base + teacher_score) / 2

    def dspy_score(self, spec: PromptSpec, reference: Output, candidate: Output) -> float:
        """With a plug-in evaluator, this is what the search raises and the verdict compares."""
        structural = self.structural_score(spec, candidate)
        similarity = self.similarity_score(spec, reference, candidate)
        return self.aggregate_score(spec, structural, similarity, None)


class DefaultEvaluator(BaseEvaluator):
    """The published formula. With it, the search raises the share of fields that are right."""


def load_evaluator(reference: str | None = None) -> BaseEvaluator:
    built_in = {"default": f"{__name__}:DefaultEvaluator"}
    return load_plugin(reference or "default", BaseEvaluator, built_in)
