"""The layouts in which cases are kept. Each reader gives a case with the place it came from."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prompt_better.cases.case import Case, GoldenFile, InputFile
from prompt_better.errors import InputError
from prompt_better.files import did_you_mean, parse_json, read_json, read_text, validated
from prompt_better.progress import Progress
from prompt_better.spec import PromptSpec

Found = Iterator[tuple[str, Case]]

_DELIMITERS = ",\t;|"
_CASE_COLUMNS = ("id", "rubric", "history", "ship", "labelled_by")
_LINES_ABOVE_HEADER = 20


def read_folder(folder: Path, progress: Progress) -> Found:
    """`dataset/<case>.json`, each paired with `golden-truth/<case>.json`."""
    inputs = {path.name: path for path in _json_files(folder / "dataset")}
    goldens = {path.name: path for path in _json_files(folder / "golden-truth")}
    for name in sorted(inputs.keys() ^ goldens.keys()):
        missing = folder / ("golden-truth" if name in inputs else "dataset") / name
        progress.note(f"A case is left out because {missing} is missing.")
    for name in sorted(inputs.keys() & goldens.keys()):
        given = validated(InputFile, read_json(inputs[name]), inputs[name])
        golden = validated(GoldenFile, read_json(goldens[name]), goldens[name])
        yield (
            f"{inputs[name]} or {goldens[name]}",
            Case(
                example_id=given.example_id or inputs[name].stem,
                inputs=given.inputs,
                history=given.history,
                reference_output=golden.reference_output,
                rubric=golden.rubric,
                labelled_by=golden.labelled_by,
                ship=given.ship and golden.ship,
            ),
        )


def _json_files(folder: Path) -> list[Path]:
    return [p for p in folder.glob("*") if p.suffix.lower() == ".json" and p.name[0] != "."]


def read_jsonl(path: Path) -> Found:
    # Not splitlines(): JSON strings may hold U+2028 and the like.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            place = f"{path}, line {number}"
            yield place, _case(parse_json(line, place), f"line-{number}", place)


def read_json_list(path: Path) -> Found:
    document = read_json(path)
    if not isinstance(document, list):
        raise InputError(f"{path}: should be a list of cases. For one per line, name it .jsonl.")
    for number, data in enumerate(document, start=1):
        place = f"{path}, case {number}"
        yield place, _case(data, f"case-{number}", place)


def _case(data: Any, default_id: str, place: str) -> Case:
    if isinstance(data, dict) and data.get("id") in (None, ""):
        data["id"] = default_id
    return validated(Case, data, place)


def read_table(path: Path, spec: PromptSpec) -> Found:
    """CSV or TSV, with a column for each input and output."""
    text = read_text(path)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    delimiter, header_index = _find_header(text, spec)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    columns: dict[tuple[str, str], int] = {}
    width = count = 0
    try:
        for index, row in enumerate(rows):
            place = f"{path}, line {rows.line_num}"
            if index == header_index:
                columns, width = _columns(row, spec, place), len(row)
            elif index > header_index and any(cell.strip() for cell in row):
                if any(cell.strip() for cell in row[width:]):
                    raise InputError(
                        f"{place}: more cells than the header has. "
                        f"Put text that holds {delimiter!r} in double quotes."
                    )
                count += 1
                cells = {key: row[at] if at < len(row) else "" for key, at in columns.items()}
                yield place, _case(_row_as_case(cells, spec, place), f"row-{count}", place)
    except csv.Error as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}. Check the quotes.") from error


def _simple(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _find_header(text: str, spec: PromptSpec) -> tuple[str, int]:
    """The delimiter and the row under which the most of the prompt's fields are named."""
    wanted = {_simple(field.name) for field in spec.fields}
    best = (0, _DELIMITERS[0], 0)
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        for index, row in zip(range(_LINES_ABOVE_HEADER), rows, strict=False):
            if (named := len(wanted & set(map(_simple, row)))) > best[0]:
                best = (named, delimiter, index)
    return best[1], best[2]


def _columns(header: Sequence[str], spec: PromptSpec, place: str) -> dict[tuple[str, str], int]:
    """Where each input, output and case key stands."""
    wanted = [("inputs", f.name, not f.optional and f.default is None) for f in spec.inputs]
    wanted += [("reference_output", field.name, field.scored) for field in spec.outputs]
    taken = {_simple(field.name) for field in spec.fields}
    wanted += [("case", name, False) for name in _CASE_COLUMNS if _simple(name) not in taken]
    columns: dict[tuple[str, str], int] = {}
    for part, name, is_required in wanted:
        matches = [at for at, cell in enumerate(header) if cell == name]
        matches = matches or [
            at for at, cell in enumerate(header) if _simple(cell) == _simple(name)
        ]
        if len(matches) > 1:
            raise InputError(f'{place}: two columns are named "{name}". Keep one.')
        if matches and matches[0] in columns.values():
            raise InputError(f'{place}: "{name}" names two fields. Keep these cases as JSONL.')
        if matches:
            columns[part, name] = matches[0]
        elif is_required:
            raise InputError(
                f'{place}: no column is named "{name}".{did_you_mean(name, header)} '
                f"The header needs: {', '.join(n for _, n, needed in wanted if needed)}."
            )
    return columns


def _row_as_case(cells: dict[tuple[str, str], str], spec: PromptSpec, place: str) -> dict[str, Any]:
    case: dict[str, Any] = {"inputs": {}, "reference_output": {}}
    for field in spec.inputs:
        cell = cells.get(("inputs", field.name), "")
        if cell.strip() or not (field.optional or field.default is not None):
            case["inputs"][field.name] = spec.input_from_text(field.name, cell)
    for field in spec.outputs:
        cell = cells.get(("reference_output", field.name), "").strip()
        if not (cell or field.optional or field.is_array or not field.scored):
            raise InputError(f'{place}: "{field.name}" is empty. Label the row or remove it.')
        case["reference_output"][field.name] = cell if cell or field.is_array else None
    case |= {
        n: cell.strip() for (part, n), cell in cells.items() if part == "case" and cell.strip()
    }
    if "history" in case:
        case["history"] = parse_json(case["history"], f"{place}, history")
    if rubric := case.get("rubric"):
        is_list = rubric.startswith('["')
        case["rubric"] = parse_json(rubric, f"{place}, rubric") if is_list else rubric.splitlines()
    return case
