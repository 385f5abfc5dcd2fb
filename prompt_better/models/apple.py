"""`apple:`, which is the Mac's own model through Apple's `apple-fm-sdk`."""

from __future__ import annotations

import asyncio
import json
import platform
import re
import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from uuid import uuid4

from prompt_better.errors import ModelError, PromptBetterError, import_extra
from prompt_better.models.apple_schema import AppleSchema
from prompt_better.models.backend import Backend, Ending, Reply, TransientError
from prompt_better.render.request import ChatMessage
from prompt_better.settings import APPLE, EndpointConfig

_NO_NULL = (
    "apple: cannot ask for null, so the model leaves optional outputs out. From OS 26.4 on, an "
    "app asks for null. Measure through the bridge to send exactly what the app sends."
)
# On OS 27 the SDK raises one class for all of these, so the message is searched too.
_ENDINGS: dict[str, Ending] = {
    r"context ?(window|size)": "overflow",
    r"guardrail|refusal": "refused",
    r"DecodingFailure|ParsingError": "length",
}
_TRANSIENT = r"rate ?limit|concurrent ?requests|timeout"
_HOPELESS = r"assets ?unavailable|InvalidGenerationSchema|Unsupported(Generation)?Guide"


class AppleBackend(Backend):
    """One generation at a time, each in a fresh session."""

    address = APPLE

    def __init__(self, endpoint: EndpointConfig) -> None:
        self._timeout = endpoint.timeout_seconds
        self._lock = threading.Lock()

    @cached_property
    def _sdk(self) -> Any:
        try:
            return import_extra("apple_fm_sdk", "apple")
        except PromptBetterError as error:
            if sys.platform == "darwin":
                raise
            raise ModelError("apple: needs macOS 26 or later. Elsewhere, use a bridge.") from error

    @cached_property
    def _model(self) -> Any:
        model = self._sdk.SystemLanguageModel()
        is_available, reason = model.is_available()
        if not is_available:
            raise ModelError(
                f"Apple's model is unavailable: {getattr(reason, 'name', reason)}. Turn on Apple "
                "Intelligence in System Settings, and let it finish downloading."
            )
        return model

    @cached_property
    def weights(self) -> str:
        return f"apple-fm-sdk {platform.platform()} {platform.version()} window {self.context_size}"

    @property
    def context_size(self) -> int:
        return int(self._model.context_size)

    def check(self) -> None:
        _ = self._model

    def caveats(self, body: dict[str, Any]) -> list[str]:
        schema = _schema(body)
        return [_NO_NULL] if schema and schema.has_nullable else []

    def send(self, body: dict[str, Any]) -> Reply:
        system = [turn["content"] for turn in body["messages"] if turn["role"] == "system"]
        turns = [turn for turn in body["messages"] if turn["role"] != "system"]
        if not turns or turns[-1]["role"] != "user":
            return Reply(ending="error", text="the last turn has to be the user's")
        schema = _schema(body)
        with self._lock:
            answer = self._respond(system, turns, schema, self._options(body))
            try:
                text = asyncio.run(asyncio.wait_for(answer, self._timeout))
            except (self._sdk.FoundationModelsError, TimeoutError) as error:
                return _read_failure(error)
        for stop in [] if schema else filter(None, body.get("stop", [])):
            text = text.partition(stop)[0]
        return Reply(ending="stop", text=text)

    def close(self) -> None:
        pass

    async def _respond(
        self, system: list[str], turns: list[ChatMessage], schema: AppleSchema | None, options: Any
    ) -> str:
        transcript = await self._sdk.Transcript.from_dict(_transcript(system, turns[:-1]))
        session = self._sdk.LanguageModelSession.from_transcript(transcript, model=self._model)
        prompt = turns[-1]["content"]
        if schema is None:
            return str(await session.respond(prompt, options=options))
        content = await session.respond(prompt, json_schema=schema.json, options=options)
        try:
            return json.dumps(schema.arranged(json.loads(content.to_json())), ensure_ascii=False)
        except ValueError:
            return str(content.to_json())

    def _options(self, body: dict[str, Any]) -> Any:
        sdk, limit, temperature = self._sdk, body.get("max_tokens"), body.get("temperature")
        if temperature == 0 or body.get("top_p") == 0:
            greedy = sdk.SamplingMode.greedy()
            return sdk.GenerationOptions(sampling=greedy, maximum_response_tokens=limit)
        if body.get("top_p") or body.get("top_k"):
            raise ModelError(
                "apple-fm-sdk drops top_p and top_k, which the app would send. Remove them from "
                "the prompt's config, set its temperature to 0, or use the macOS bridge."
            )
        return sdk.GenerationOptions(temperature=temperature, maximum_response_tokens=limit)


def _schema(body: dict[str, Any]) -> AppleSchema | None:
    named = body.get("response_format", {}).get("json_schema")
    return AppleSchema(named["name"], named["schema"]) if named else None


def _transcript(system: Sequence[str], turns: Sequence[ChatMessage]) -> dict[str, Any]:
    def entry(role: str, text: str, **keys: Any) -> dict[str, Any]:
        contents = [{"id": str(uuid4()), "type": "text", "text": text}]
        return {"id": str(uuid4()), "role": role, "contents": contents, **keys}

    entries = [entry("instructions", "\n\n".join(system))] if system else []
    for turn in turns:
        if turn["role"] == "user":
            entries.append(entry("user", turn["content"], options={}))
        else:
            entries.append(entry("response", turn["content"], assets=[]))
    return {"version": 1, "type": "FoundationModels.Transcript", "transcript": {"entries": entries}}


def _read_failure(error: Exception) -> Reply:
    reason = f"{type(error).__name__}: {error}"[:300]
    for pattern, ending in _ENDINGS.items():
        if re.search(pattern, reason, re.IGNORECASE):
            return Reply(ending=ending, text=reason)
    if re.search(_TRANSIENT, reason, re.IGNORECASE):
        raise TransientError(reason)
    if re.search(_HOPELESS, reason, re.IGNORECASE):
        raise ModelError(f"Apple's model cannot be used: {reason}")
    return Reply(ending="error", text=reason)
