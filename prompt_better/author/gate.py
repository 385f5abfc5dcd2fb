"""What a changed prompt has to pass: every test, and no fall on the dataset."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, Field, computed_field

from prompt_better.author.casebook import cases_of, sources_of
from prompt_better.author.trial import insist_on_answers, passes, run_tests
from prompt_better.cases import Case, results_folder, split_cases
from prompt_better.errors import ModelError
from prompt_better.evaluate import Evaluation, EvaluationResult, Scorer, load_evaluator
from prompt_better.evaluate.loop import grading_rule
from prompt_better.evaluate.suite import tests_of
from prompt_better.evaluate.testing import Rehearsal, Tester
from prompt_better.models import open_models
from prompt_better.optimize.job import SPLIT
from prompt_better.progress import Progress
from prompt_better.render import Renderer, with_sampling
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec
from prompt_better.spec.paths import suites_of
from prompt_better.spec.values import to_json

_EXCERPT = 300
_ROUNDING = 1e-9


class Movement(BaseModel):
    """The mean score of some cases, with the prompt as it is and with the candidate."""

    cases: int
    model_labelled: int
    before: float
    after: float

    @property
    def gain(self) -> float:
        return self.after - self.before if abs(self.after - self.before) > _ROUNDING else 0


class GateResult(BaseModel):
    tests: Evaluation | None = None
    dataset: Movement | None = None
    regressions: Movement | None = None
    """The cases that `improve` took from production. They are not among `dataset`'s."""
    problems: list[str] = []
    failures: list[str] = Field([], exclude=True)
    """What the teacher is shown for its next try."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_untested(self) -> bool:
        """Whether nothing could have failed. A score of 0 cannot fall."""
        scores = (self.dataset, self.regressions)
        return self.tests is None and not any(s and (s.before or s.after) for s in scores)


class Gate:
    def __init__(
        self,
        spec: PromptSpec,
        specs: Mapping[str, PromptSpec],
        config: OptimizationConfig,
        progress: Progress,
        stack: ExitStack,
    ) -> None:
        self.spec, self._specs, self._config, self._progress = spec, specs, config, progress
        self._stack = stack
        self.tests = [test for test in tests_of(spec) if not test.skip]
        self.cases = cases_of(spec, specs, config, progress)
        self.regressions = [case for case in self.cases if case.from_production]
        self._tester = stack.enter_context(closing(Tester(Rehearsal(mode="off"), progress)))

    @property
    def files(self) -> list[Path]:
        """Those that a verdict rests on."""
        prompt, found = self.spec.source_path, sources_of(self.spec, self._config)
        assert prompt
        found += [source.with_name("golden-truth") for source in found if source.is_dir()]
        cases = [file for source in found for file in (source, *sorted(source.glob("*.json")))]
        return [prompt, *suites_of(prompt), *self.spec.included_files, *filter(Path.is_file, cases)]

    @cached_property
    def shippable(self) -> list[Case]:
        """The cases that may shape the prompt: not those that `optimize` keeps sealed."""
        config, cases = self._config, self.cases
        if len({case.key for case in cases}) > 1:
            record = results_folder(self.spec) / SPLIT
            cases = split_cases(self.spec, cases, config.train_ratio, config.seed, record).train
        return [case for case in cases if case.ship]

    @cached_property
    def baseline(self) -> dict[str, EvaluationResult]:
        return self._measure(self.spec, "Measuring the prompt as it is")

    def merit(self, result: EvaluationResult) -> float:
        if (merit := self._scorer.merit(result)) is None:
            raise ModelError(f'"{result.example_id}" was {result.teacher_rationale}.')
        return merit

    def check(self, candidate: PromptSpec) -> GateResult:
        """Tests come first, and a candidate that fails one does not get the dataset's time."""
        result = self.check_tests(candidate)
        if result.problems or not self.cases:
            return result
        before, after = self.baseline, self._measure(candidate, "Measuring the candidate")
        result.dataset = self._movement([c for c in self.cases if not c.from_production], after)
        result.regressions = self._movement(self.regressions, after)
        for name, score in (("dataset", result.dataset), ("regression cases", result.regressions)):
            if score and score.gain < 0:
                result.problems.append(
                    f"the score on the {name} falls from {score.before:.1%} to {score.after:.1%}"
                )
        result.failures = [
            mistake(case, after[case.example_id])
            for case in self.shippable
            if self.merit(after[case.example_id]) < self.merit(before[case.example_id])
        ]
        return result

    def check_tests(self, candidate: PromptSpec) -> GateResult:
        if not self.tests:
            return GateResult()
        report = run_tests(self._tester, candidate, self.tests, self._config)
        failed = [result for result in report.evaluations if result.accuracy != 1]
        problems = [f"{passes(report)} of {report.count} tests pass"] if failed else []
        return GateResult(tests=report, problems=problems, failures=list(map(_failure, failed)))

    @cached_property
    def _scorer(self) -> Scorer:
        config, spec = self._config, with_sampling(self.spec, self._config)[0]
        run = ["gate", str(spec.source_path and spec.source_path.resolve())]
        models = self._stack.enter_context(open_models(config, run, progress=self._progress))
        self._stack.push(lambda kind, *_: None if kind else models.finish(has_gaps=False))
        evaluator = load_evaluator(config.evaluator)
        is_graded = grading_rule(config, spec, evaluator, sparing=True)
        return Scorer(spec, self._specs, config, models, evaluator, is_graded)

    def _measure(self, spec: PromptSpec, label: str) -> dict[str, EvaluationResult]:
        renderer = Renderer(with_sampling(spec, self._config)[0])
        on_case = self._progress.counter(label, len(self.cases))
        results = self._scorer.run(renderer, self.cases, on_case)
        insist_on_answers(results)
        return {result.example_id: result for result in results}

    def _movement(
        self, cases: Sequence[Case], after: Mapping[str, EvaluationResult]
    ) -> Movement | None:
        if not cases:
            return None
        return Movement(
            cases=len(cases),
            model_labelled=sum(case.labelled_by == "model" for case in cases),
            before=fmean(self.merit(self.baseline[case.example_id]) for case in cases),
            after=fmean(self.merit(after[case.example_id]) for case in cases),
        )


@contextmanager
def open_gate(
    spec: PromptSpec,
    specs: Mapping[str, PromptSpec],
    config: OptimizationConfig,
    progress: Progress,
) -> Iterator[Gate]:
    with ExitStack() as stack:
        yield Gate(spec, specs, config, progress, stack)


def mistake(case: Case, result: EvaluationResult) -> str:
    given = to_json(result.candidate_output) if result.candidate_output else result.problem
    return _line(case.inputs, given, f"expected {to_json(case.reference_output)}")


def _failure(result: EvaluationResult) -> str:
    wrong = [c.expected or c.detail for c in result.checks if not c.passed]
    given = to_json(result.candidate_output) if result.candidate_output else result.problem
    return _line(result.inputs, given, "; ".join(wrong) or "expected a valid reply")


def _line(inputs: Mapping[str, object], given: str | None, wanted: str) -> str:
    return f"- {to_json(inputs):.{_EXCERPT}} gave {given!s:.{_EXCERPT}}; {wanted:.{_EXCERPT}}"
