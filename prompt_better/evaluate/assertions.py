"""The kinds of assertion in a test."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, StrictBool, TypeAdapter

from prompt_better.evaluate.record import CheckResult
from prompt_better.render.request import ChatMessage
from prompt_better.runtime import Answer
from prompt_better.runtime.prices import cost_of
from prompt_better.runtime.verdict import ExpectationJudge
from prompt_better.settings import EndpointConfig
from prompt_better.spec.json_schema import AuthoredSchema
from prompt_better.spec.values import as_data, to_json

_JSON_PLACES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (r"```[a-zA-Z]*(.*?)```", r"\A[^{]*(\{.*\})", r"\A[^\[]*(\[.*\])")
]


@dataclass(frozen=True)
class Observed:
    """What an assertion looks at."""

    answer: Answer
    messages: list[ChatMessage]
    endpoint: EndpointConfig
    judge: ExpectationJudge
    threshold: float

    @property
    def text(self) -> str:
        return self.answer.reply.text

    @property
    def duration_seconds(self) -> float:
        return self.answer.reply.seconds

    @cached_property
    def cost(self) -> float | None:
        reply, endpoint = self.answer.reply, self.endpoint
        cost = cost_of(
            endpoint.model, reply.prompt_tokens, reply.completion_tokens, endpoint.provider
        )
        return cost and cost.total


Outcome = bool | tuple[bool, str] | CheckResult
Assertion = Callable[[Observed, Any], Outcome]
ASSERTIONS: dict[str, tuple[Assertion, Any]] = {}
"""Each kind with its check, and the type of its expected value."""


def register_assertion(kind: str, expects: Any = Any) -> Callable[[Assertion], Assertion]:
    """Decorates a function of an `Observed` and the expected value. It gives `(passed, detail)`."""

    def register(assertion: Assertion) -> Assertion:
        ASSERTIONS[kind] = assertion, expects
        return assertion

    return register


def read_expected(kind: str, written: Any) -> Any:
    return TypeAdapter(ASSERTIONS[kind][1]).validate_python(written)


def check(kind: str, observed: Observed, expected: Any) -> CheckResult:
    outcome = ASSERTIONS[kind][0](observed, expected)
    if isinstance(outcome, CheckResult):
        return outcome
    passed, detail = outcome if isinstance(outcome, tuple) else (outcome, "")
    return CheckResult(kind=kind, passed=bool(passed), detail="" if passed else detail)


def _as_texts(written: Any) -> list[str]:
    items = written if isinstance(written, list) else [written]
    if not items or any(item in (None, "") for item in items):
        raise ValueError("is empty, so it checks nothing. Give a text")
    return [str(item) for item in items]


def _as_schema(written: dict[str, Any]) -> AuthoredSchema:
    schema = AuthoredSchema(as_data(written))
    schema.check()
    return schema


def _as_pattern(written: Any) -> re.Pattern[str]:
    try:
        return re.compile(_as_texts([written])[0], re.MULTILINE)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from error


_Texts = Annotated[Any, AfterValidator(_as_texts)]
_Limit = Annotated[float, Field(ge=0)]


@register_assertion("contains", _Texts)
def _contains(observed: Observed, texts: list[str]) -> Outcome:
    missing = [text for text in texts if text not in observed.text]
    return not missing, f"missing: {', '.join(map(to_json, missing))}"


@register_assertion("not_contains", _Texts)
def _not_contains(observed: Observed, texts: list[str]) -> Outcome:
    found = [text for text in texts if text in observed.text]
    return not found, f"found: {', '.join(map(to_json, found))}"


@register_assertion("equals", Annotated[Any, AfterValidator(str)])
def _equals(observed: Observed, text: str) -> Outcome:
    return observed.text.strip() == text.strip(), f"expected {to_json(text.strip())}"


@register_assertion("regex", Annotated[Any, AfterValidator(_as_pattern)])
def _regex(observed: Observed, pattern: re.Pattern[str]) -> Outcome:
    return pattern.search(observed.text) is not None, f"no match for {pattern.pattern}"


@register_assertion("is_json", StrictBool)
def _is_json(observed: Observed, wanted: bool) -> Outcome:
    return bool(_extracted(observed.text)) == wanted, "it is not JSON" if wanted else "it is JSON"


@register_assertion(
    "json_schema", Annotated[dict[str, Any], Field(min_length=1), AfterValidator(_as_schema)]
)
def _json_schema(observed: Observed, schema: AuthoredSchema) -> Outcome:
    found = _extracted(observed.text)
    complaint = schema.complaint(found[0]) if found else "it is not JSON"
    return complaint is None, complaint or ""


@register_assertion("max_tokens", _Limit)
def _max_tokens(observed: Observed, limit: float) -> Outcome:
    tokens = observed.answer.reply.completion_tokens
    return tokens <= limit, f"{tokens} tokens, over {limit:g}"


@register_assertion("max_latency", _Limit)
def _max_latency(observed: Observed, limit: float) -> Outcome:
    return observed.duration_seconds <= limit, f"{observed.duration_seconds:.2f} s, over {limit:g}"


@register_assertion("max_cost", _Limit)
def _max_cost(observed: Observed, limit: float) -> Outcome:
    if observed.cost is None:
        return CheckResult(kind="max_cost", passed=True, detail="the model's price is not known")
    return observed.cost <= limit, f"${observed.cost:.6f}, over ${limit:g}"


@register_assertion("output")
def _output(observed: Observed, expected: Any) -> Outcome:
    """Both sides have passed the same class, so defaults and spellings agree."""
    given = observed.answer.value
    if isinstance(given, BaseModel) and not isinstance(expected, BaseModel):
        expected = given.model_validate(expected)
    return as_data(given) == as_data(expected), f"expected {to_json(as_data(expected))}"


@register_assertion("judge", Annotated[str, Field(pattern=r"\S")])
def _judge(observed: Observed, expectation: str) -> Outcome:
    answer = observed.judge.judge(observed.messages, as_data(observed.answer.value), expectation)
    if (verdict := answer.value) is None:
        return CheckResult(kind="judge", passed=None, detail=f"not graded: {answer.problem}")
    return CheckResult(
        kind="judge",
        passed=verdict.score >= observed.threshold,
        detail=verdict.rationale,
        expected=expectation,
        score=verdict.score,
        prompt_suggestion=verdict.prompt_suggestion or None,
        test_suggestion=verdict.test_suggestion or None,
    )


def _extracted(text: str) -> list[Any]:
    """The whole text, or what is in a code fence, braces or brackets, if that is JSON."""
    inner = next((match[1] for place in _JSON_PLACES if (match := place.search(text))), text)
    for candidate in (text, inner):
        try:
            return [json.loads(candidate)]
        except (ValueError, RecursionError):
            continue
    return []
