"""`test`: the evaluation loop, with assertions in place of a labelled answer."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from prompt_better.cases import Case
from prompt_better.errors import InputError, ModelError, PromptBetterError
from prompt_better.evaluate.assertions import Observed, check
from prompt_better.evaluate.cassette import (
    CASSETTE_ENDING,
    Cassette,
    Mode,
    NotRecorded,
    RecordingBackend,
)
from prompt_better.evaluate.loop import result_of, run_cases
from prompt_better.evaluate.record import CheckResult, Evaluation, EvaluationResult, summarize
from prompt_better.models import Client, Reply
from prompt_better.models.backend import Backend
from prompt_better.models.client import open_backend
from prompt_better.models.team import how_to_set
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer, with_sampling
from prompt_better.runtime import Answer, ask
from prompt_better.runtime.executors import Executor, send_to
from prompt_better.runtime.providers import judge_of, with_own_model
from prompt_better.runtime.verdict import ExpectationJudge
from prompt_better.settings import EndpointConfig, OptimizationConfig
from prompt_better.spec import PromptConfig, PromptSpec
from prompt_better.spec.checks import Check, PromptTest
from prompt_better.spec.paths import beside
from prompt_better.spec.values import as_data


@dataclass(frozen=True)
class Rehearsal:
    """How tests are run."""

    repeat: int = 1
    mode: Mode = "auto"
    """`auto` replays a cassette that exists, and adds to it what it lacks."""
    cassette: Path | None = None
    judge_model: str | None = None
    is_partial: bool = False
    """Only some tests run, so recording keeps the replies of the others."""


class Tester:
    """Runs the tests of any number of prompts, and opens each model once, if at all."""

    __test__ = False

    def __init__(self, how: Rehearsal, progress: Progress = SILENT) -> None:
        self._how, self._progress = how, progress
        self._backends: dict[tuple[str, str], Backend] = {}
        self._cassettes: dict[Path, Cassette] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        for backend in self._backends.values():
            backend.close()

    def run(
        self,
        written: PromptSpec,
        tests: Sequence[PromptTest],
        config: OptimizationConfig,
        executor: Executor | None = None,
    ) -> Evaluation:
        """A result for each repetition of each test that is not skipped."""
        config = with_own_model(config, [written])
        spec, notes = with_sampling(written, config)
        # A recording that names no sampling stands only for the defaults.
        any_sampling = written.config == PromptConfig() and config.student_temp_override is None
        with self._cassette(written) as cassette:
            student = self._client("student", config.student, cassette, any_sampling)
            if executor:
                student = Client(
                    config.student,
                    backend=RecordingBackend(
                        None, "student", partial(send_to, executor, spec.name)
                    ),
                )
            judge = self._client(
                "teacher", judge_of(config, self._how.judge_model), cassette, False
            )
            round_ = _Round(spec, student, ExpectationJudge(judge), tests)
            threads = (
                1
                if executor or student.endpoint.is_embedded or student.endpoint.is_apple
                else config.num_threads
            )
            total = len(round_.cases) * self._how.repeat
            on_case = self._progress.counter(f"Testing {spec.name}", total)
            results = [
                result
                for sample in range(self._how.repeat)
                for result in round_.run(threads, on_case, sample)
            ]
        report = summarize(spec, student.endpoint.model, [], results)
        if judge.usage.calls and judge.endpoint.model == student.endpoint.model:
            notes.append("The student judged its own replies. Set a teacher, or --judge-model.")
        report.notes, report.skipped = notes, [test.name for test in tests if test.skip]
        for client in (student, judge):
            if client.usage.calls:
                client.usage.replayed = cassette.replayed.pop(client.role, 0) if cassette else 0
                report.usage[client.role] = client.usage
        return report

    @contextmanager
    def _cassette(self, spec: PromptSpec) -> Iterator[Cassette | None]:
        how = self._how
        path = how.cassette or cassette_of(spec)
        if (
            how.mode == "off"
            or path is None
            or not (how.cassette or how.mode != "auto" or path.is_file())
        ):
            yield None
            return
        if path not in self._cassettes:
            self._cassettes[path] = Cassette(path, afresh=how.mode == "record")
        cassette, is_whole = self._cassettes[path], False
        cassette.rewind()
        try:
            yield cassette
            is_whole = not (how.is_partial or how.cassette)
        finally:  # Also after Ctrl-C: these replies were paid for.
            cassette.save(only_new=is_whole and how.mode == "record")

    def _client(
        self, role: str, endpoint: EndpointConfig, cassette: Cassette | None, any_sampling: bool
    ) -> Client:
        live = partial(self._send, role, endpoint)
        has_no_choice = cassette is None or self._how.mode == "record"
        may_ask = has_no_choice or (endpoint.is_configured and self._how.mode != "replay")
        if cassette and not endpoint.model:
            endpoint = endpoint.model_copy(update={"model": cassette.model_of(role)})
        backend = RecordingBackend(
            cassette, role, live if may_ask else None, any_sampling=any_sampling
        )
        return Client(endpoint, role, backend=backend)

    def _send(self, role: str, endpoint: EndpointConfig, body: dict[str, Any]) -> Reply:
        if not endpoint.is_configured:  # No test can run, so this ends them all.
            raise ModelError(how_to_set(role))
        key = endpoint.model_dump_json(), endpoint.api_key
        with self._lock:
            if key not in self._backends:
                self._backends[key] = open_backend(endpoint, role, self._progress)
        started = time.monotonic()
        reply = self._backends[key].send(body)
        reply.seconds = time.monotonic() - started  # What `max_latency` is about.
        return reply


def cassette_of(spec: PromptSpec) -> Path | None:
    return spec.source_path and beside(spec.source_path, CASSETTE_ENDING)


class _Round:
    def __init__(
        self,
        spec: PromptSpec,
        student: Client,
        judge: ExpectationJudge,
        tests: Sequence[PromptTest],
    ) -> None:
        self._renderer, self._student, self._judge = Renderer(spec), student, judge
        self._tests = {test.name: test for test in tests if not test.skip}
        self.cases = [
            Case(example_id=name, inputs=test.inputs, reference_output={})
            for name, test in self._tests.items()
        ]

    def run(self, threads: int, on_case: Callable[[], None], sample: int) -> list[EvaluationResult]:
        return run_cases(
            [(partial(self._answer, sample), self.cases)], self._score, threads, on_case
        )[0]

    def _answer(self, sample: int, case: Case) -> Answer:
        try:
            return ask(self._student, self._renderer, case.inputs, sample=sample)
        except (InputError, NotRecorded) as error:  # These fail one test, not the run.
            return Answer("error", Reply(ending="error", text=""), problem=str(error))

    def _score(self, case: Case, answer: Answer) -> EvaluationResult:
        result = result_of(self._renderer.spec, case, answer)
        result.inputs, result.reply_text = as_data(case.inputs), answer.reply.text or None
        if answer.outcome == "answered":
            test = self._tests[case.example_id]
            messages = self._renderer.messages(case.inputs, ())
            observed = Observed(
                answer, messages, self._student.endpoint, self._judge, test.threshold
            )
            result.checks = [_checked(each, observed) for each in test.checks]
            verdicts = {each.passed for each in result.checks}
            result.ungraded = None in verdicts and False not in verdicts
            result.accuracy = None if result.ungraded else float(verdicts == {True})
        elif answer.outcome in ("invalid", "refused"):
            result.accuracy = 0.0
        return result


def _checked(each: Check, observed: Observed) -> CheckResult:
    try:
        return check(each.kind, observed, each.expected)
    except NotRecorded as error:
        return CheckResult(kind=each.kind, passed=None, detail=str(error))
    except PromptBetterError:
        raise
    except Exception as error:  # A user's own kind of assertion.
        return CheckResult(kind=each.kind, passed=None, detail=f"it failed with {error!r}")
