"""How close a value is to the expected one, by its type."""

from __future__ import annotations

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from prompt_better.cases import Case
from prompt_better.cases.identity import fold, words_of
from prompt_better.cases.quotations import texts_in
from prompt_better.runtime import Trace
from prompt_better.runtime.judge import Score
from prompt_better.runtime.program import is_quote
from prompt_better.scoring.result import ACCURACY, FIELD, Scorer
from prompt_better.spec import PromptFieldSpec
from prompt_better.spec.fields import FreeFormField
from prompt_better.spec.values import to_json, to_text

TextMeasure = Callable[[str, str], float]

LABEL_WORDS = 3


def normalize_text(value: Any) -> str:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return " ".join(map(normalize_text, value))
    return "" if value is None else unicodedata.normalize("NFC", to_text(value)).lower()


def token_f1(reference: Any, candidate: Any) -> float:
    if reference == candidate:
        return 1.0
    expected, given = normalize_text(reference), normalize_text(candidate)
    words = words_of(expected), words_of(given)
    return _f1(*words) if any(words) else float(expected.strip() == given.strip())


def similarities(
    fields: Sequence[PromptFieldSpec], reference: Mapping[str, Any], candidate: Mapping[str, Any]
) -> dict[str, float]:
    """Equality for closed types, F1 over the items of an array, and token F1 for text."""
    return _by_field(fields, reference, candidate, token_f1)


def field_accuracy(
    fields: Sequence[PromptFieldSpec],
    reference: Mapping[str, Any],
    candidate: Mapping[str, Any],
    source: str,
) -> dict[str, float]:
    """Like similarity, but a short label or a quote from the input is either right or wrong."""

    def measure(expected: str, given: str) -> float:
        if len(words_of(expected)) <= LABEL_WORDS or is_quote(expected, source):
            return float(fold(expected) == fold(given))
        return token_f1(expected, given)

    return _by_field(fields, reference, candidate, measure)


def _by_field(
    fields: Sequence[PromptFieldSpec],
    reference: Mapping[str, Any],
    candidate: Mapping[str, Any],
    text: TextMeasure,
) -> dict[str, float]:
    return {f.name: _compare(f, reference.get(f.name), candidate.get(f.name), text) for f in fields}


def _compare(field: PromptFieldSpec, expected: Any, given: Any, text: TextMeasure) -> float:
    if expected is None or given is None:
        return float(expected is given)
    if not field.is_array:
        return _compare_item(field, expected, given, text)
    if not isinstance(given, list):
        return 0.0
    expected_items = [_identity(field, item) for item in expected]
    given_items = [_identity(field, item) for item in given]
    if field.has_free_text and any(map(_is_sentence, texts_in(expected))):
        return _soft_f1([[_compare_item(field, e, g, text) for g in given] for e in expected])
    return _f1(expected_items, given_items)


def _compare_item(field: PromptFieldSpec, expected: Any, given: Any, text: TextMeasure) -> float:
    if field.fields and isinstance(given, dict):
        return fmean(_by_field(field.fields, expected, given, text).values())
    if field.has_free_text and isinstance(expected, str) and isinstance(given, str):
        return text(expected, given)
    return float(_identity(field, expected) == _identity(field, given))


def _identity(field: PromptFieldSpec, value: Any) -> Hashable:
    """Equal for values that mean the same."""
    if isinstance(field, FreeFormField):
        return json.dumps(json.loads(to_json(value)), sort_keys=True)
    if isinstance(value, list):
        return frozenset(Counter(_identity(field, item) for item in value).items())
    if isinstance(value, dict):
        return tuple(_identity(member, value.get(member.name)) for member in field.fields or [])
    if isinstance(value, str) and field.value_type == "datetime":
        moment = datetime.fromisoformat(value)
        # Constrained decoding always writes a zone, and labels often have none.
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return fold(value) if isinstance(value, str) and not field.enum else to_text(value)


def _is_sentence(text: str) -> bool:
    return len(words_of(text)) > LABEL_WORDS + 1


def _f1(expected: Sequence[Hashable], given: Sequence[Hashable]) -> float:
    if not expected and not given:
        return 1.0
    return 2 * (Counter(expected) & Counter(given)).total() / (len(expected) + len(given))


def _soft_f1(scores: list[list[float]]) -> float:
    """Sentences never match to the letter, so each is paired with its closest, best pairs first."""
    pairs = [(score, e, g) for e, row in enumerate(scores) for g, score in enumerate(row)]
    matched: dict[int, float] = {}
    used: set[int] = set()
    for score, expected, given in sorted(pairs, reverse=True):
        if expected not in matched and given not in used:
            matched[expected] = score
            used.add(given)
    return 2 * sum(matched.values()) / (len(scores) + len(scores[0]))


def field_scorer(fields: Sequence[PromptFieldSpec]) -> Scorer:
    """A scorer of each field's match, and of their mean."""

    def score(case: Case, trace: Trace) -> dict[str, Score]:
        matches = dict.fromkeys((field.name for field in fields), 0.0)
        if (output := trace.answer.output) is not None:
            matches = field_accuracy(fields, case.reference_output, output, case.key)
        scores = {FIELD + name: Score(match) for name, match in matches.items()}
        return scores | {ACCURACY: Score(fmean(matches.values()))}

    return score
