"""What a user says they want, and the files that they attach."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from prompt_better.errors import InputError, PromptBetterError, error_context, import_extra
from prompt_better.files import read_text, validated
from prompt_better.formats.toml_text import parse_toml
from prompt_better.spec.base import ClosedPart

MAX_FILES = 5
MAX_FILE_BYTES = 10 << 20
MAX_REFERENCE_CHARS = 30_000
SHORTEST_GOAL = 8
_LIMITS = {"goal": 4000, "context": 2000, "constraints": 6000, "expected_output": 12_000}
_MAX_UNPACKED_BYTES = 100 << 20
_PLAIN = (".txt", ".md", ".markdown", ".csv", ".tsv", ".json")


@dataclass(frozen=True)
class Attachment:
    """A reference file, as text."""

    name: str
    text: str

    @classmethod
    def from_path(cls, path: Path) -> Attachment:
        try:
            with path.open("rb") as file:
                return cls.from_bytes(path.name, file.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}.") from error

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> Attachment:
        """The name's suffix says how it is read."""
        suffix = PurePath(name).suffix.lower()
        if suffix not in (*_PLAIN, *_DOCUMENTS):
            raise InputError(f"{name}: a reference ends in {', '.join((*_PLAIN, *_DOCUMENTS))}.")
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{name}: over the limit of {MAX_FILE_BYTES >> 20} MB.")
        text = ""
        try:
            for part in _DOCUMENTS.get(suffix, _plain)(content):
                text += f"{part}\n"
                if len(text.strip()) > MAX_REFERENCE_CHARS:
                    raise InputError(f"{name}: {_TOO_LONG}")
        except PromptBetterError:
            raise
        except Exception as error:  # Each reader has many errors of its own.
            raise InputError(f"{name}: cannot be read as {suffix}: {error}") from error
        if not text.strip():
            raise InputError(f"{name}: there is no text in it. A scan needs OCR first.")
        return cls(name, text.strip())


@dataclass(frozen=True)
class Brief:
    goal: str
    context: str = ""
    constraints: str = ""
    """One to a line. Each becomes a rule, word for word."""
    expected_output: str = ""
    """A description or an example."""
    attachments: Sequence[Attachment] = ()

    def __post_init__(self) -> None:
        if len(self.goal.strip()) < SHORTEST_GOAL:
            raise InputError("The goal is too short. Say in a sentence what the prompt should do.")
        for name, limit in _LIMITS.items():
            if len(getattr(self, name)) > limit:
                raise InputError(f"{name}: over the limit of {limit:,} characters.")
        if len(self.attachments) > MAX_FILES:
            raise InputError(f"Attach at most {MAX_FILES} files.")
        if sum(len(file.text) for file in self.attachments) > MAX_REFERENCE_CHARS:
            raise InputError(f"The references: {_TOO_LONG}")


class _BriefFile(ClosedPart):
    goal: str = ""
    outcome: str = ""
    """Another name for the goal."""
    context: str = ""
    constraints: str | list[str] = ""
    expected_output: str = ""
    source_text: str = ""
    """Reference material, written out."""


def read_brief(
    brief_file: Path | None = None, references: Sequence[Path] | None = None, **given: Any
) -> Brief:
    """A TOML file's keys, at its top or in `[brief]`. What is `given` beats them."""
    document = {}
    if brief_file:
        text = read_text(brief_file)
        with error_context(brief_file):
            document = parse_toml(text)
    written = validated(_BriefFile, document.get("brief", document), brief_file or "")
    keys = dict(written) | {key: value for key, value in given.items() if value}
    outcome = keys.pop("outcome")
    keys["goal"] = keys["goal"] or outcome
    if isinstance(keys["constraints"], list):
        keys["constraints"] = "\n".join(keys["constraints"])
    inline = [Attachment("source_text", text)] if (text := keys.pop("source_text")) else []
    return Brief(**keys, attachments=[*inline, *map(Attachment.from_path, references or ())])


def _plain(content: bytes) -> Iterable[str]:
    return [content.decode("utf-8-sig")]


def _pdf(content: bytes) -> Iterable[str]:
    pages = import_extra("pypdf", "documents").PdfReader(io.BytesIO(content)).pages
    return (page.extract_text() for page in pages)


def _docx(content: bytes) -> Iterable[str]:
    docx = import_extra("docx", "documents")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over {_MAX_UNPACKED_BYTES >> 20} MB")
    for block in docx.Document(io.BytesIO(content)).iter_inner_content():
        if hasattr(block, "rows"):
            yield from (" | ".join(cell.text for cell in row.cells) for row in block.rows)
        else:
            yield block.text


_DOCUMENTS = {".pdf": _pdf, ".docx": _docx}
_TOO_LONG = f"over the limit of {MAX_REFERENCE_CHARS:,} characters. Attach the part that matters."
