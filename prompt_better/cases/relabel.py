"""Correcting one case's label in the file that holds it. All else in the file stays as it is."""

from __future__ import annotations

import csv
import io
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prompt_better.cases.case import Case
from prompt_better.cases.dataset import load_cases, read_source
from prompt_better.cases.readers import WITH_DECIMAL_COMMAS, Place
from prompt_better.cases.table import simplified
from prompt_better.errors import InputError, import_extra
from prompt_better.files import json_document, parse_json
from prompt_better.progress import SILENT
from prompt_better.spec import PromptSpec
from prompt_better.spec.snapshot import Snapshot
from prompt_better.spec.values import to_text

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BY = "labelled_by"


@dataclass(frozen=True)
class Labels:
    """The labels of a prompt's `cases`, as they were loaded from `sources`."""

    spec: PromptSpec
    specs: Mapping[str, PromptSpec]
    sources: Sequence[Path]
    cases: Sequence[Case]
    columns: Mapping[str, str]

    def case(self, case_id: str) -> Case:
        for case in self.cases:
            if case.example_id == case_id:
                return case
        raise InputError(f'{self.spec.name} has no case with the id "{case_id}".')

    def file_of(self, case_id: str) -> Path:
        return self._find(case_id)[0].file

    def correct(self, case_id: str, values: Mapping[str, Any], seen: str) -> Path:
        """Change some outputs, if the file is still the version `seen`.

        A person now vouches for the label, so it is no longer marked as a model's.
        """
        place, delimiter = self._find(case_id)
        file = Snapshot.take(place.file, seen)
        old = self.case(case_id).reference_output
        new = self.spec.read_reference(old | dict(values))
        changes = {name: value for name, value in new.items() if value != old[name]}
        suffix = place.file.suffix.lower()
        if suffix == ".json":
            golden = self._corrected(parse_json(file.text, file.path), changes)
            content = file.encoded(json_document(golden))
        else:
            if delimiter:
                content = self._in_csv(file, place, changes, delimiter)
            else:
                edit = self._in_parquet if suffix == ".parquet" else self._in_jsonl
                content = edit(file, place, changes)
            self._check(file.path, content, case_id, new)
        file.replace(content)
        return file.path

    def _find(self, case_id: str) -> tuple[Place, str]:
        for source in self.sources:
            found, delimiter = read_source(source, self.spec, self.columns, SILENT)
            for place, case in found:
                if case.example_id == case_id and case.prompt_name in (None, self.spec.name):
                    return place, delimiter
        raise InputError(f'{self.spec.name} has no case with the id "{case_id}".')

    def _column(self, header: Sequence[str], name: str) -> str | None:
        title = self.columns.get(name, name)
        alike = (cell for cell in header if simplified(cell) == simplified(title))
        return title if title in header else next(alike, None)

    def _corrected(self, record: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """A record is a case, or a flat row."""
        header = list(record)
        if "reference_output" in record:
            record["reference_output"] |= changes
        else:
            record |= {self._column(header, name) or name: new for name, new in changes.items()}
        if (mark := self._column(header, _BY)) and record[mark] == "model":
            del record[mark]
        return record

    def _in_jsonl(self, file: Snapshot, place: Place, changes: Mapping[str, Any]) -> bytes:
        lines = _LINE.findall(file.text)
        line = lines[place.number - 1]
        record = self._corrected(parse_json(line, file.path), changes)
        separators = None if '": ' in line else (",", ":")
        written = json.dumps(record, ensure_ascii=False, separators=separators)
        lines[place.number - 1] = written + _ending(line)
        return file.encoded("".join(lines))

    def _in_csv(
        self, file: Snapshot, place: Place, changes: Mapping[str, Any], delimiter: str
    ) -> bytes:
        lines = _LINE.findall(file.text)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        names = [field.name for field in self.spec.scored_outputs]
        header = next(row for row in rows if all(self._column(row, name) for name in names))
        start = rows.line_num
        for row in rows:
            if rows.line_num == place.number:
                row += [""] * (len(header) - len(row))
                break
            start = rows.line_num
        before = dict(zip(header, row, strict=False))
        cells = {name: _cell(value, delimiter) for name, value in changes.items()}
        after = self._corrected(dict(before), cells)
        for title, cell in before.items():
            if after.get(title, "") != cell:
                row[header.index(title)] = after.get(title, "")
        written = io.StringIO()
        csv.writer(written, delimiter=delimiter).writerow(row)
        ending = _ending(lines[place.number - 1])
        lines[start : place.number] = [written.getvalue().removesuffix("\r\n") + ending]
        return file.encoded("".join(lines))

    def _in_parquet(self, file: Snapshot, place: Place, changes: Mapping[str, Any]) -> bytes:
        arrow, parquet, datasets = (
            import_extra(name, "datasets") for name in ("pyarrow", "pyarrow.parquet", "datasets")
        )
        table, at = parquet.read_table(arrow.BufferReader(file.content)), place.number - 1
        record = self._corrected(table.slice(at, 1).to_pylist()[0], changes)
        try:  # The features know the numbers under which class labels are stored.
            encoded = datasets.Features.from_arrow_schema(table.schema).encode_example(record)
            row = arrow.Table.from_pylist([encoded], table.schema)
        except (ValueError, TypeError) as error:
            raise InputError(f"{file.path}: its columns cannot hold this label: {error}") from error
        written = io.BytesIO()
        parquet.write_table(arrow.concat_tables([table[:at], row, table[at + 1 :]]), written)
        return written.getvalue()

    def _check(self, path: Path, content: bytes, case_id: str, label: Mapping[str, Any]) -> None:
        """Spellings are read a column at a time, so one cell can change what another means."""
        meant = {case.example_id: case.reference_output for case in self.cases} | {case_id: label}
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder) / path.name
            draft.write_bytes(content)
            try:
                read = load_cases(self.spec, self.specs, draft, columns=self.columns)
            except InputError as error:
                reason = str(error).replace(str(draft), str(path))
                raise InputError(f"With this label the file would not load. {reason}") from error
        for case in read:
            if case.reference_output != meant.get(case.example_id):
                raise InputError(
                    f'{path}: with this label, the case "{case.example_id}" would be read as '
                    f"{to_text(case.reference_output)}. Change it in your editor."
                )


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _cell(value: Any, delimiter: str) -> str:
    if isinstance(value, float) and delimiter == WITH_DECIMAL_COMMAS:
        return to_text(value).replace(".", ",")
    return "" if value is None else to_text(value)
