"""What a user could train on the same cases with no language model. Each suits some tasks."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

import pycrfsuite

from benchmarks.optimizers.contender import Arena, Unsuited, Winner
from benchmarks.optimizers.task import Output, Row
from prompt_better.formats import load_spec
from prompt_better.spec import PromptFieldSpec
from prompt_better.spec.values import to_text

_TOKEN = re.compile(r"\w+|[^\w\s]")
_NUMBERS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
_SPELLED = {word: number for number, word in enumerate(_NUMBERS)}


def _text(row: Row) -> str:
    return "\n".join(map(to_text, row["inputs"].values()))


def minilm_with_logistic_regression(arena: Arena) -> Winner:
    fields = load_spec(arena.task.file("prompt.json")).scored_outputs
    if not all(field.is_choice for field in fields):
        raise Unsuited
    from sklearn.linear_model import LogisticRegression

    from benchmarks.optimizers.embedder import sentence_embedder

    train, embed = arena.task.rows("train"), sentence_embedder()
    known, asked = (embed([*map(_text, rows)]) for rows in (train, arena.task.rows("test")))

    def predict(labels: Sequence[Any]) -> list[Any]:
        if len(set(texts := [*map(json.dumps, labels)])) == 1:
            return [labels[0]] * len(asked)
        model = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
        return [*map(json.loads, model.fit(known, texts).predict(asked))]

    def column(field: PromptFieldSpec) -> list[Any]:
        values = [row["reference_output"][field.name] for row in train]
        if not field.is_array:
            return predict(values)
        chosen = {label: predict([label in v for v in values]) for label in field.enum or ()}
        return [[label for label in chosen if chosen[label][at]] for at in range(len(asked))]

    names, rows = [field.name for field in fields], zip(*map(column, fields), strict=True)
    outputs: list[Output] = [dict(zip(names, row, strict=True)) for row in rows]
    return Winner("logistic regression", lambda: outputs)


def crf(arena: Arena) -> Winner:
    fields = load_spec(arena.task.file("prompt.json")).scored_outputs
    if any(field.is_choice for field in fields):
        raise Unsuited
    trainer, path = pycrfsuite.Trainer(verbose=False), str(arena.scratch / "crf")
    for row in arena.task.rows("train"):
        words = _TOKEN.findall(_text(row))
        trainer.append(_features(words), _tags(words, row["reference_output"]))
    trainer.set_params({"c1": 0.05, "c2": 0.05, "max_iterations": 150})
    trainer.train(path)
    (tagger := pycrfsuite.Tagger()).open(path)

    def answer(row: Row) -> Output:
        tokens = list(_TOKEN.finditer(text := _text(row)))
        spans: list[list[Any]] = []
        for token, tag in zip(tokens, tagger.tag(_features([t[0] for t in tokens])), strict=True):
            if tag[0] == "I" and spans and spans[-1][0] == tag[2:]:
                spans[-1][2] = token.end()
            elif tag != "O":
                spans.append([tag[2:], *token.span()])
        return {f.name: _value(f, [text[a:b] for n, a, b in spans if n == f.name]) for f in fields}

    return Winner("a CRF", lambda: [*map(answer, arena.task.rows("test"))])


def _features(words: Sequence[str]) -> list[list[str]]:
    def traits(word: str) -> list[str]:
        shape = re.sub(
            r"(.)\1+", r"\1", re.sub("[a-z]", "x", re.sub("[A-Z]", "X", re.sub(r"\d", "0", word)))
        )
        return [f"word={word.lower()}", f"shape={shape}", f"end={word[-3:].lower()}"]

    padded = ["<", "<", *words, ">", ">"]
    return [
        ["bias", *(f"{n}{trait}" for n in range(5) for trait in traits(padded[at + n]))]
        for at in range(len(words))
    ]


def _tags(words: Sequence[str], output: dict[str, Any]) -> list[str]:
    tags, plain = ["O"] * len(words), [str(_SPELLED.get(w.lower(), w.lower())) for w in words]
    for name, value in output.items():
        for item in value if isinstance(value, list) else [value] * (value is not None):
            wanted = [str(_SPELLED.get(w, w)) for w in _TOKEN.findall(str(item).lower())]
            starts = (at for at in range(len(words)) if plain[at : at + len(wanted)] == wanted)
            if wanted and (at := next(starts, None)) is not None:
                tags[at : at + len(wanted)] = [f"B-{name}", *[f"I-{name}"] * (len(wanted) - 1)]
    return tags


def _value(field: PromptFieldSpec, found: list[str]) -> Any:
    if field.is_array or not found:
        return found if field.is_array else None
    if field.type == "integer":
        return int(found[0]) if found[0].isdecimal() else _SPELLED.get(found[0].lower())
    return found[0]
