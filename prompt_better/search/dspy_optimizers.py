"""DSPy's own optimizers, run through our renderer and client."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dspy

from prompt_better.cases import Case
from prompt_better.errors import InputError
from prompt_better.search.base import BaseOptimizer, SearchEstimate
from prompt_better.search.problem import Problem
from prompt_better.search.signature import to_example
from prompt_better.settings import Settings
from prompt_better.spec import PromptSpec

_MINIBATCH = 35
_FULL_PASS_UP_TO = 50


@dataclass(frozen=True)
class Setup:
    problem: Problem
    student: dspy.LM
    teacher: dspy.LM | None
    train: list[dspy.Example]
    validation: list[dspy.Example]
    metric: Callable[..., float]
    threads: int


class DspyOptimizer(BaseOptimizer):
    needs_teacher = True

    def estimate(self, problem: Problem) -> SearchEstimate:
        if self.needs_teacher and problem.config.teacher is None:
            raise InputError(
                f"--optimizer {problem.config.optimizer} needs a teacher. "
                "Set one, or use the default search, which works without."
            )
        if not problem.teachable:
            raise InputError('DSPy\'s optimizers need cases that are not marked "ship": false.')
        return SearchEstimate(
            self.student_calls(problem), teacher_calls=None if self.needs_teacher else 0
        )

    def compile(
        self,
        config: Settings,
        spec: PromptSpec,
        specs: Mapping[str, PromptSpec],
        student_lm: Any,
        teacher_lm: Any,
        trainset: list[Case],
        evalset: list[Case],
        metric: Callable[..., float],
        module: Any,
    ) -> Any:
        train, validation = ([to_example(spec, c) for c in part] for part in (trainset, evalset))
        problem, threads = module.state.problem, module.state.models.student.threads
        setup = Setup(problem, student_lm, teacher_lm, train, validation, metric, threads)
        # A small teacher keeps to a schema, but not to DSPy's default XML.
        with dspy.context(adapter=dspy.JSONAdapter()):
            return self.run(setup, module)

    def student_calls(self, problem: Problem) -> int:
        raise NotImplementedError

    def run(self, setup: Setup, module: dspy.Module) -> dspy.Module:
        raise NotImplementedError


def _by_effort(problem: Problem, light: int, medium: int, heavy: int) -> int:
    return {"light": light, "medium": medium, "heavy": heavy}[problem.config.auto_mode]


def _demo_limit(problem: Problem, default: int) -> int:
    return default if problem.config.max_demos is None else problem.config.max_demos


class Mipro(DspyOptimizer):
    def _trials(self, problem: Problem) -> int:
        return problem.config.num_trials or _by_effort(problem, 10, 18, 27)

    def student_calls(self, problem: Problem) -> int:
        trials = self._trials(problem)
        size = min(len(problem.validation), _by_effort(problem, 100, 300, 1000))
        if size <= _FULL_PASS_UP_TO:
            return (trials + 1) * size
        return trials * _MINIBATCH + (trials // 5 + 1) * size

    def run(self, setup: Setup, module: dspy.Module) -> dspy.Module:
        problem, config = setup.problem, setup.problem.config
        is_auto = not (config.num_trials or config.num_candidates)
        candidates = config.num_candidates or _by_effort(problem, 6, 12, 18)
        optimizer = dspy.MIPROv2(
            setup.metric,
            prompt_model=setup.teacher,
            task_model=setup.student,
            max_bootstrapped_demos=problem.demos_allowed(4),
            max_labeled_demos=_demo_limit(problem, 4),
            auto=config.auto_mode if is_auto else None,
            num_candidates=None if is_auto else candidates,
            num_threads=setup.threads,
            seed=config.seed,
            metric_threshold=1.0,
        )
        is_large = len(setup.validation) > _FULL_PASS_UP_TO
        return optimizer.compile(
            module,
            trainset=setup.train,
            valset=setup.validation,
            num_trials=None if is_auto else self._trials(problem),
            minibatch=is_large if config.minibatch is None else config.minibatch,
            minibatch_size=min(_MINIBATCH, len(setup.validation)),
            program_aware_proposer=False,
        )


class Gepa(DspyOptimizer):
    def student_calls(self, problem: Problem) -> int:
        size = len(problem.validation)
        if problem.config.num_trials:
            return problem.config.num_trials * len(problem.distinct)
        return _by_effort(problem, 380 + 4 * size, 690 + 5 * size, 1035 + 7 * size)

    def run(self, setup: Setup, module: dspy.Module) -> dspy.Module:
        config = setup.problem.config
        optimizer = dspy.GEPA(
            setup.metric,
            auto=None if config.num_trials else config.auto_mode,
            max_full_evals=config.num_trials,
            reflection_lm=setup.teacher,
            num_threads=setup.threads,
            seed=config.seed,
        )
        return optimizer.compile(module, trainset=setup.train, valset=setup.validation)


class Simba(DspyOptimizer):
    def _shape(self, problem: Problem) -> tuple[int, int, int]:
        """Steps, candidates and cases in a batch."""
        config = problem.config
        steps = config.num_trials or _by_effort(problem, 2, 4, 8)
        return steps, config.num_candidates or 6, min(32, len(problem.teachable))

    def student_calls(self, problem: Problem) -> int:
        steps, candidates, batch = self._shape(problem)
        finals = min(steps, candidates) + 1
        return steps * batch * (2 * candidates + 1) + finals * len(problem.teachable)

    def run(self, setup: Setup, module: dspy.Module) -> dspy.Module:
        problem = setup.problem
        steps, candidates, batch = self._shape(problem)
        optimizer = dspy.SIMBA(
            metric=setup.metric,
            bsize=batch,
            num_candidates=candidates,
            max_steps=steps,
            max_demos=_demo_limit(problem, 4),
            prompt_model=setup.teacher,
            num_threads=setup.threads,
        )
        examples = [to_example(problem.spec, case) for case in problem.teachable]
        return optimizer.compile(module, trainset=examples, seed=problem.config.seed)


class Bootstrap(DspyOptimizer):
    needs_teacher = False

    def student_calls(self, problem: Problem) -> int:
        return len(problem.training)

    def run(self, setup: Setup, module: dspy.Module) -> dspy.Module:
        optimizer = dspy.BootstrapFewShot(
            setup.metric,
            metric_threshold=1.0,
            max_bootstrapped_demos=setup.problem.demos_allowed(4),
            max_labeled_demos=_demo_limit(setup.problem, 16),
        )
        return optimizer.compile(module, trainset=setup.train)
