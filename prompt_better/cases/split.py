"""Which cases the search may see, and which are sealed for the final test."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from prompt_better.cases.case import Case
from prompt_better.cases.identity import input_key
from prompt_better.errors import InputError
from prompt_better.files import digest, json_document, read_json, validated
from prompt_better.spec import PromptFieldSpec, PromptSpec
from prompt_better.spec.values import to_json
from prompt_better.writing import write_file


class SplitRecord(BaseModel):
    """`results/split.json`: hashes of inputs, which keep each case on its side as others arrive."""

    format_version: Literal[1] = 1
    seed: int
    train_ratio: float
    train: list[str] = []
    sealed: list[str] = []


@dataclass(frozen=True)
class Split:
    train: list[Case]
    sealed: list[Case]
    record: SplitRecord

    def save(self, path: Path) -> None:
        write_file(path, json_document(self.record.model_dump()), backup=False)


def split_cases(
    spec: PromptSpec | None,
    cases: Sequence[Case],
    train_ratio: float,
    seed: int = 0,
    remembered_in: Path | None = None,
) -> Split:
    """A seeded, stratified split that keeps duplicates together and never seals a demo."""
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[_hash(case.key)].append(case)
    if len(groups) < 2:
        raise InputError("Optimizing takes at least two different cases; about 100 prove a gain.")
    earlier = _remembered(remembered_in, seed, train_ratio)
    seen = set(earlier.train) | _demo_hashes(spec)
    sealed = (set(earlier.sealed) - seen) & groups.keys()

    strata: dict[str, list[str]] = defaultdict(list)
    for key in sorted(groups, key=lambda key: digest([seed, key])):
        strata[stratum(spec, groups[key][0])].append(key)
    wanted = len(groups) - min(max(round(len(groups) * train_ratio), 1), len(groups) - 1)
    queue = _sealing_order(list(strata.values()), sealed, seen)
    sealed.update(queue[: max(0, wanted - len(sealed))])
    if len(sealed) == len(groups):
        sealed.remove(min(sealed))

    record = SplitRecord(
        seed=seed,
        train_ratio=train_ratio,
        train=sorted((groups.keys() | earlier.train) - sealed),
        sealed=sorted(sealed | (set(earlier.sealed) - groups.keys())),
    )
    sides = [(_hash(case.key) in sealed, case) for case in cases]
    return Split([c for held, c in sides if not held], [c for held, c in sides if held], record)


def _sealing_order(strata: list[list[str]], sealed: set[str], seen: Collection[str]) -> list[str]:
    """Free cases, ordered so that every prefix seals about the same share of each stratum."""
    turns = []
    for number, keys in enumerate(strata):
        already = sum(key in sealed for key in keys)
        free = [key for key in keys if key not in sealed and key not in seen]
        turns += [((already + i + 0.5) / len(keys), number, key) for i, key in enumerate(free)]
    return [key for _, _, key in sorted(turns)]


def stratum(spec: PromptSpec | None, case: Case) -> str:
    fields = spec.scored_outputs if spec else []
    return "|".join(facet(field, case.reference_output.get(field.name)) for field in fields)


def facet(field: PromptFieldSpec, value: object) -> str:
    """The kind of answer: the label if there is one, else whether and how much is filled in."""
    if value is None or (field.is_choice and not field.is_array):
        return to_json(value)
    if isinstance(value, list):
        return to_json(sorted(value)) if field.is_choice else f"{min(len(value), 2)} items"
    return "filled"


def _hash(key: str) -> str:
    return digest(key)[:16]


def _demo_hashes(spec: PromptSpec | None) -> set[str]:
    if spec is None:
        return set()
    demos = spec.demos.all
    return {_hash(input_key(spec.read_inputs(demo.inputs), demo.history)) for demo in demos}


def _remembered(path: Path | None, seed: int, train_ratio: float) -> SplitRecord:
    if path and path.is_file():
        record = validated(SplitRecord, read_json(path), path)
        if (record.seed, record.train_ratio) == (seed, train_ratio):
            return record
    return SplitRecord(seed=seed, train_ratio=train_ratio)
