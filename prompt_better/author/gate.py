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
from prompt_better.cases.consent import Consent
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
    mended: int = 0
    broken: int = 0
    """Cases that were wholly right and no longer are. `mended` is the reverse."""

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
        self._stack, self._before = stack, dict[str, EvaluationResult]()
        self.tests = [test for test in tests_of(spec) if not test.skip]
        self.cases = cases_of(spec, specs, config, progress)
        self.consent = Consent(spec, self.cases, config)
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
    def teachable(self) -> list[Case]:
        """The cases that may shape the prompt: not those that `optimize` keeps sealed."""
        config, cases = self._config, self.cases
        if len({case.key for case in cases}) > 1:
            record = results_folder(self.spec) / SPLIT
            cases = split_cases(self.spec, cases, config.train_ratio, config.seed, record).train
        allowed = [*(case for case in cases if not case.from_production), *self.regressions]
        return [case for case in allowed if not self.consent.is_barred(case.key)]

    @property
    def broken(self) -> list[Case]:
        """The regression cases that the prompt does not get right."""
        self._measure_original(self.regressions)
        return [case for case in self.regressions if self._merit(self.before(case)) < 1]

    def before(self, case: Case) -> EvaluationResult:
        return self._before[case.example_id]

    def check(self, candidate: PromptSpec, *, must_mend: bool = False) -> GateResult:
        """The cheapest step comes first, and a candidate that fails one gets no more time."""
        result = self.check_tests(candidate)
        if self.regressions and not result.problems:
            result.regressions = moved = self._compare(candidate, self.regressions, result)
            if moved.broken:
                result.problems.append(f"it breaks {moved.broken} of the regression cases")
            elif moved.gain < 0 or (must_mend and moved.gain == 0):
                result.problems.append("it does no better on the regression cases")
        others = [case for case in self.cases if not case.from_production]
        if others and not result.problems:
            result.dataset = moved = self._compare(candidate, others, result)
            if moved.gain < 0:
                result.problems.append(
                    f"the score on the dataset falls from {moved.before:.1%} to {moved.after:.1%}"
                )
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

    def _merit(self, result: EvaluationResult) -> float:
        return self._scorer.merit(result) or 0.0

    def _measure(
        self, spec: PromptSpec, cases: Sequence[Case], label: str
    ) -> list[EvaluationResult]:
        renderer = Renderer(with_sampling(spec, self._config)[0])
        results = self._scorer.run(renderer, cases, self._progress.counter(label, len(cases)))
        insist_on_answers(results)
        return results

    def _measure_original(self, cases: Sequence[Case]) -> None:
        if new := [case for case in cases if case.example_id not in self._before]:
            results = self._measure(self.spec, new, "Measuring the prompt as it is")
            self._before |= {result.example_id: result for result in results}

    def _compare(self, candidate: PromptSpec, cases: Sequence[Case], into: GateResult) -> Movement:
        """What got worse is added to the failures, if the teacher may see it."""
        self._measure_original(cases)
        results = self._measure(candidate, cases, "Measuring the candidate")
        pairs = [
            (self._merit(self.before(case)), self._merit(result))
            for case, result in zip(cases, results, strict=True)
        ]
        visible = {case.example_id for case in self.teachable}
        into.failures += [
            mistake(case, result)
            for case, result, (before, after) in zip(cases, results, pairs, strict=True)
            if after < before and case.example_id in visible
        ]
        return Movement(
            cases=len(cases),
            model_labelled=sum(case.labelled_by == "model" for case in cases),
            before=fmean(before for before, _ in pairs),
            after=fmean(after for _, after in pairs),
            mended=sum(before < 1 <= after for before, after in pairs),
            broken=sum(after < 1 <= before for before, after in pairs),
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
