"""The layouts in which cases are kept. Each reader gives a case with the place it came from."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from prompt_better.cases.case import Case, GoldenFile, InputFile
from prompt_better.cases.marks import combined
from prompt_better.cases.spelling import from_text_cell
from prompt_better.cases.table import OTHER_COLUMNS, Table, simplified
from prompt_better.errors import InputError
from prompt_better.files import parse_json, read_json, read_text, validated
from prompt_better.progress import Progress
from prompt_better.spec import PromptSpec


class Place(NamedTuple):
    """Where a case is written."""

    text: str
    """As a message names it."""
    file: Path
    """The one with the label."""
    number: int = 0
    """The line on which the case ends, or its row."""

    @classmethod
    def within(cls, file: Path, unit: str, number: int) -> Place:
        return cls(f"{file}, {unit} {number}", file, number)


Found = Iterator[tuple[Place, Case]]

MAX_CASES = 250_000
MAX_DATASET_BYTES = 256 << 20
# Where a comma marks decimals, spreadsheets separate their cells with this.
WITH_DECIMAL_COMMAS = ";"
_DELIMITERS = ",\t;|"
_NESTED_KEYS = ("inputs", "reference_output")
_LINES_ABOVE_HEADER = 20


def read_folder(folder: Path, progress: Progress) -> Found:
    """`dataset/<case>.json`, each paired with `golden-truth/<case>.json`."""
    inputs = {path.name: path for path in json_files(folder / "dataset")}
    goldens = {path.name: path for path in json_files(folder / "golden-truth")}
    for name in sorted(inputs.keys() ^ goldens.keys()):
        missing = folder / ("golden-truth" if name in inputs else "dataset") / name
        progress.note(f"A case is left out because {missing} is missing.")
    for name in sorted(inputs.keys() & goldens.keys()):
        given = validated(InputFile, read_json(inputs[name]), inputs[name])
        golden = validated(GoldenFile, read_json(goldens[name]), goldens[name])
        yield (
            Place(f"{inputs[name]} or {goldens[name]}", goldens[name]),
            Case(
                example_id=given.example_id or inputs[name].stem,
                inputs=given.inputs,
                history=given.history,
                reference_output=golden.reference_output,
                rubric=golden.rubric,
                labelled_by=golden.labelled_by,
                ship=combined(given.ship, golden.ship),
                group=golden.group if given.group is None else given.group,
                **{OTHER_COLUMNS: (golden.model_extra or {}) | (given.model_extra or {})},
            ),
        )


def json_files(folder: Path) -> list[Path]:
    return [p for p in folder.glob("*") if p.suffix.lower() == ".json" and p.name[0] != "."]


def read_jsonl(path: Path, spec: PromptSpec | None, renamed: Mapping[str, str]) -> Found:
    return _read_records(json_lines(path), "line", spec, renamed)


def read_json_list(path: Path, spec: PromptSpec, renamed: Mapping[str, str]) -> Found:
    document = parse_json(read_text(path, MAX_DATASET_BYTES), path)
    if not isinstance(document, list):
        raise InputError(f"{path}: should be a list of cases. For one per line, name it .jsonl.")
    check_count(path, len(document))
    records = ((Place.within(path, "case", n), data) for n, data in enumerate(document, start=1))
    return _read_records(records, "case", spec, renamed)


def json_lines(path: Path) -> Iterator[tuple[Place, Any]]:
    # Not splitlines(): JSON strings may hold U+2028 and the like.
    text = _dataset_text(path)
    check_count(path, sum(1 for _ in re.finditer(r"\S.*", text)))
    for number, line in enumerate(_text_lines(text), start=1):
        if line.strip():
            place = Place.within(path, "line", number)
            yield place, parse_json(line.rstrip("\n"), place.text)


def check_count(source: Path | str, count: int) -> None:
    if count > MAX_CASES:
        raise InputError(f"{source}: over the limit of {MAX_CASES:,} cases. Use a sample.")


def _dataset_text(path: Path) -> str:
    return read_text(path, MAX_DATASET_BYTES).replace("\r\n", "\n").replace("\r", "\n")


def _text_lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _read_records(
    records: Iterable[tuple[Place, Any]],
    unit: str,
    spec: PromptSpec | None,
    renamed: Mapping[str, str],
) -> Found:
    """Each record is a case, or a flat row with a key for each input and output."""
    tables: dict[tuple[str, ...], Table] = {}
    for place, data in records:
        if spec and isinstance(data, dict) and data.keys().isdisjoint(_NESTED_KEYS):
            if (header := tuple(data)) not in tables:
                tables[header] = Table(header, spec, renamed, place.text)
            data = tables[header].case(list(data.values()), place.text)
        yield place, as_case(data, f"{unit}-{place.number}", place)


def as_case(data: Any, default_id: str, place: Place) -> Case:
    if isinstance(data, dict) and data.get("id") in (None, ""):
        data["id"] = default_id
    return validated(Case, data, place.text)


def read_csv(path: Path, spec: PromptSpec, renamed: Mapping[str, str]) -> tuple[Found, str]:
    """The cases of a CSV or TSV file, and its separator."""
    text = _dataset_text(path)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    titles = {simplified(renamed.get(field.name, field.name)) for field in spec.fields}
    delimiter, header_index = _find_header(text, titles)

    rows = csv.reader(_text_lines(text), delimiter=delimiter, skipinitialspace=True)
    check_count(path, sum(map(any, rows)) - header_index - 1)

    def cases() -> Found:
        rows = csv.reader(
            _text_lines(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            header = next(islice(rows, header_index, None), [])
            table = Table(header, spec, renamed, f"{path}, line {max(rows.line_num, 1)}")
            filled = (row for row in rows if any(map(str.strip, row)) and row != header)
            for number, row in enumerate(filled, start=1):
                place = Place.within(path, "line", rows.line_num)
                if any(map(str.strip, row[len(header) :])):
                    raise InputError(
                        f"{place.text}: more cells than the header has. "
                        f"Put text that holds {delimiter!r} in double quotes."
                    )
                data = table.case(row, place.text)
                labels = data["reference_output"]
                labels |= {name: from_text_cell(cell) for name, cell in labels.items() if cell}
                yield place, as_case(data, f"row-{number}", place)
        except csv.Error as error:
            raise InputError(f"{path}, line {rows.line_num}: {error}. Check the quotes.") from error

    return cases(), delimiter


def _find_header(text: str, titles: set[str]) -> tuple[str, int]:
    """The separator and the row under which the most of the prompt's fields are named."""
    best = (0, _DELIMITERS[0], 0)
    for delimiter in _DELIMITERS:
        rows = csv.reader(_text_lines(text), delimiter=delimiter, skipinitialspace=True)
        for index, row in enumerate(islice(rows, _LINES_ABOVE_HEADER)):
            if (named := len(titles & set(map(simplified, row)))) > best[0]:
                best = (named, delimiter, index)
    return best[1], best[2]
