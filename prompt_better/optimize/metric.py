"""Our scoring as a DSPy metric."""

from __future__ import annotations

import threading
from typing import Any, Self

import dspy

from prompt_better.cases import Case, input_key
from prompt_better.evaluate import EvaluationResult
from prompt_better.evaluate.stats import share_interval
from prompt_better.models import Reply
from prompt_better.optimize.engine import past_dspy
from prompt_better.optimize.session import Candidate, Session
from prompt_better.optimize.signature import inputs_of, prediction_to_dict
from prompt_better.runtime import read_answer
from prompt_better.spec.values import to_json

# Fewer cases than this are a bootstrap's trial run, not a candidate's measurement.
_CASES_TO_BE_LISTED = 3


class Metric:
    """Also keeps the best candidate so far, for when a budget or Ctrl-C ends the optimizer."""

    __name__ = "metric"

    def __init__(self, session: Session) -> None:
        self._session, self._spec = session, session.problem.spec
        self._by_key = {case.key: case for case in session.problem.distinct}
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __call__(
        self,
        example: Any,
        prediction: Any,
        trace: Any = None,
        pred_name: str | None = None,
        pred_trace: Any = None,
    ) -> Any:
        """A float; for GEPA, which names a predictor, a score with feedback."""
        candidate, answer = getattr(prediction, "_measured", None) or (None, None)
        with past_dspy():
            if answer is None:
                text = to_json(prediction_to_dict(prediction, self._spec))
                answer = read_answer(self._spec, Reply(ending="stop", text=text))
            result = self._session.scorer.score(self._case(example), answer)
            if candidate:
                self._tally(candidate, result)
        score = self._session.scorer.merit(result) or 0.0
        return dspy.Prediction(score=score, feedback=_feedback(result)) if pred_name else score

    def _case(self, example: Any) -> Case:
        if isinstance(example, Case):
            return example
        inputs, history = inputs_of(self._spec, example)
        reference = self._spec.read_reference(prediction_to_dict(example, self._spec))
        key = input_key(inputs, history)
        known = self._by_key.get(key) or Case(example_id=key, inputs=inputs, reference_output={})
        return known.replace(reference_output=reference)

    def _tally(self, candidate: Candidate, result: EvaluationResult) -> None:
        session = self._session
        with self._lock:
            session.record(candidate, result)
            if len(candidate.merits) >= _CASES_TO_BE_LISTED and candidate not in session.candidates:
                session.candidates.append(candidate)
            if candidate in session.candidates and _floor(candidate) > _floor(session.best):
                session.best = candidate
            session.progress.step("Student calls", session.models.student.usage.calls)
            if len(candidate.results) % 10 == 0:
                session.show()


def _floor(candidate: Candidate) -> float:
    return share_interval([min(max(merit, 0), 1) for merit in candidate.merits.values()])[0]


def _feedback(result: EvaluationResult) -> str:
    if result.candidate_output is None:
        return f"The reply was unusable: {result.problem}"
    wrong = [
        f"{name} should be {to_json(result.reference_output[name])}, "
        f"not {to_json(result.candidate_output[name])}."
        for name, score in result.field_scores.items()
        if score < 1
    ]
    return " ".join([*(wrong or ["Correct."]), result.teacher_rationale or ""]).strip()
