"""Replies kept in a file beside a prompt, so that its tests run without a model."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from prompt_better.errors import ModelError
from prompt_better.files import canonical_digest, digest, json_document, read_json, validated
from prompt_better.models import Reply
from prompt_better.models.backend import Backend
from prompt_better.models.reply import Ending
from prompt_better.settings import LOCAL
from prompt_better.writing import write_file

CASSETTE_ENDING = ".cassette.json"
Mode = Literal["auto", "record", "replay", "off"]
Send = Callable[[dict[str, Any]], Reply]


class NotRecorded(ModelError):
    """A request has no recording, and no model may be asked."""


class _Tokens(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Entry(BaseModel):
    text: str
    model: str = ""
    usage: _Tokens | None = None
    finish_reason: str | None = None
    seconds: float = 0.0


class _CassetteFile(BaseModel):
    version: Literal[1] = 1
    note: str = "Recorded replies. Record them again with: prompt-better test --record"
    models: dict[str, str] = {}
    """Who answered last, by role. Where no model is set, these are replayed."""
    entries: dict[str, _Entry] = {}


class Cassette:
    """A key holds the model and the whole request, so a change to either is a miss."""

    def __init__(self, path: Path, *, afresh: bool = False) -> None:
        self.path, self._afresh = path, afresh
        self._file = (
            validated(_CassetteFile, read_json(path), path) if path.is_file() else _CassetteFile()
        )
        self._draws: Counter[str] = Counter()
        self._recorded: set[str] = set()
        self._is_changed = False
        self._lock = threading.Lock()
        self.replayed: Counter[str] = Counter()

    def rewind(self) -> None:
        """Each run starts again at the first draw of each request."""
        self._draws.clear()

    def model_of(self, role: str) -> str:
        only = {entry.model for entry in self._file.entries.values()}
        return self._file.models.get(role) or (only.pop() if len(only) == 1 else "")

    def find(self, role: str, body: dict[str, Any], *, any_sampling: bool) -> Reply | None:
        request = _identity(body)
        with self._lock:
            key = digest([request, self._draws[request]])
            entry = self._file.entries.get(key)
            if entry is None and any_sampling and not self._draws[request]:
                entry = self._without_sampling(body)
            if entry is None or (self._afresh and key not in self._recorded):
                return None
            self._draws[request] += 1
            self.replayed[role] += 1
        endings: dict[str | None, Ending] = {"length": "length", "refused": "refused"}
        tokens = dict(entry.usage or ())
        return Reply(
            ending=endings.get(entry.finish_reason, "stop"),
            text=entry.text,
            seconds=entry.seconds,
            **tokens,
        )

    def add(self, role: str, body: dict[str, Any], reply: Reply) -> None:
        request, model = _identity(body), _portable(body.get("model", ""))
        usage = _Tokens(
            prompt_tokens=reply.prompt_tokens, completion_tokens=reply.completion_tokens
        )
        entry = _Entry(
            text=reply.text,
            model=model,
            usage=usage,
            finish_reason=reply.ending,
            seconds=round(reply.seconds, 3),
        )
        with self._lock:
            key = digest([request, self._draws[request]])
            self._draws[request] += 1
            self._file.entries[key], self._file.models[role] = entry, model
            self._recorded.add(key)
            self._is_changed = True

    def save(self, *, only_new: bool) -> None:
        if self._is_changed:
            self._is_changed = False
            entries = sorted(self._file.entries.items())
            self._file.entries = {k: e for k, e in entries if k in self._recorded or not only_new}
            write_file(self.path, json_document(self._file.model_dump()))

    def _without_sampling(self, body: dict[str, Any]) -> _Entry | None:
        """promptkit's keys hold only the messages. Its entries do name their model."""
        messages = [[message["role"], message["content"]] for message in body["messages"]]
        key = {"namespace": "cassette", "model": "recorded", "messages": messages, "options": {}}
        entry = self._file.entries.get(canonical_digest(key))
        return entry if entry and entry.model == body.get("model") else None


@dataclass(frozen=True)
class RecordingBackend(Backend):
    """Answers from the cassette, if there is one, and asks `live` only on a miss."""

    cassette: Cassette | None
    role: str
    live: Send | None
    any_sampling: bool = False
    """Whether a recording that names no sampling settings will do."""

    address: str = "its endpoint"
    weights = None

    def check(self) -> None:
        pass

    def send(self, body: dict[str, Any]) -> Reply:
        cassette = self.cassette
        if cassette and (found := cassette.find(self.role, body, any_sampling=self.any_sampling)):
            return found
        if self.live is None:
            raise NotRecorded(
                "No reply of this model to this request is recorded. "
                "With a model set, run: prompt-better test --record"
            )
        reply = self.live(body)
        if cassette and reply.ending in ("stop", "length", "refused"):
            cassette.add(self.role, body, reply)
        return reply

    def close(self) -> None:
        pass


def _identity(body: dict[str, Any]) -> str:
    return digest(body | {"model": _portable(body.get("model", ""))})


def _portable(model: str) -> str:
    """A model file is in another folder on another machine."""
    is_file = model.startswith(LOCAL) and model.endswith(".gguf")
    return LOCAL + Path(model.removeprefix(LOCAL)).name if is_file else model
