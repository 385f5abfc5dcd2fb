"""OpenTelemetry."""

from __future__ import annotations

from typing import Any

from prompt_better.errors import import_extra
from prompt_better.runtime.events import RunEvent
from prompt_better.spec.values import to_json

_NANOSECONDS = 1_000_000_000


class OpenTelemetryHook:
    """A span for each run, under the span that was current when the run began."""

    def __init__(self, tracer_provider: Any = None, *, content: bool = False) -> None:
        self._trace, self._content = import_extra("opentelemetry.trace", "otel"), content
        self._tracer = self._trace.get_tracer("prompt_better", tracer_provider=tracer_provider)

    def __call__(self, event: RunEvent) -> None:
        if not event.is_last:
            return
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": event.provider or None,
            "gen_ai.request.model": event.model,
            "gen_ai.prompt.name": event.prompt_name,
            "gen_ai.usage.input_tokens": event.input_tokens,
            "gen_ai.usage.output_tokens": event.output_tokens,
            "error.type": event.error_type,
            "prompt_better.version": event.version,
            "prompt_better.run_id": event.run_id,
            "prompt_better.attempts": event.attempts,
        }
        if self._content:
            attributes["prompt_better.inputs"] = to_json(event.inputs)
            attributes["prompt_better.output"] = to_json(event.output)
        start = int(event.started_at * _NANOSECONDS)
        span = self._tracer.start_span(
            f"chat {event.model}".strip(),
            kind=self._trace.SpanKind.CLIENT,
            attributes={key: value for key, value in attributes.items() if value is not None},
            start_time=start,
        )
        if event.type == "error":
            span.set_status(self._trace.StatusCode.ERROR, event.error if self._content else None)
        span.end(start + int(event.seconds * _NANOSECONDS))
