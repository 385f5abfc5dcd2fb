"""A prompt as an app uses it."""

from __future__ import annotations

import inspect
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

from pydantic import BaseModel, ValidationError

from prompt_better.errors import InputError, OutputError
from prompt_better.files import explain, validated
from prompt_better.models import Client, Reply
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer, Request, with_sampling
from prompt_better.render.request import ChatMessage
from prompt_better.runtime.answer import Answer, read_answer
from prompt_better.runtime.connections import ModelOptions, settings_for, shared_client
from prompt_better.runtime.events import Hook
from prompt_better.runtime.executors import Executor, PreparedPrompt, as_reply
from prompt_better.runtime.run import Result, Run
from prompt_better.runtime.stream import Stream
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import Message, PromptConfig, PromptSpec
from prompt_better.spec.values import as_data

RETRIES = 2

Values = Mapping[str, Any] | None
History = Sequence[Message | Mapping[str, str]]


class PromptOptions(ModelOptions, total=False):
    executor: Executor
    hooks: Sequence[Hook]
    retries: int
    """How often an invalid reply is sent back with its error."""
    max_tokens: int
    output_model: type[BaseModel]
    """A class that the output has to fit as well, and that is then returned."""
    settings: OptimizationConfig
    """In place of the variables and `prompt-better.json`."""
    progress: Progress


class Prompt:
    """Safe to share between threads. Settings are read when they are first needed."""

    def __init__(self, spec: PromptSpec, **options: Unpack[PromptOptions]) -> None:
        if unknown := options.keys() - PromptOptions.__optional_keys__:
            known = ", ".join(sorted(PromptOptions.__optional_keys__))
            raise TypeError(f'"{min(unknown)}" is not an option. Use: {known}.')
        self.spec, self._options = spec, options

    def __repr__(self) -> str:
        return f"<Prompt {self.name} {self.version}>"

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def version(self) -> str:
        return self.spec.metadata.version

    @property
    def fingerprint(self) -> str:
        return self.spec.fingerprint

    @property
    def executor(self) -> Executor | None:
        return self._options.get("executor")

    def using(self, **options: Unpack[PromptOptions]) -> Prompt:
        """The same prompt with some options changed."""
        return Prompt(self.spec, **(self._options | options))

    def render(self, values: Values = None) -> str:
        """The messages as one text."""
        return "\n\n".join([message["content"] for message in self.render_messages(values)])

    def render_messages(self, values: Values = None, history: History = ()) -> list[ChatMessage]:
        try:
            return self._renderer.messages(values or {}, _turns(history) if history else ())
        except InputError as error:
            raise InputError(f"{self.spec.source_path or self.name}: {error}") from error

    def prepare(self, values: Values = None, history: History = ()) -> PreparedPrompt:
        request = Request(
            self.render_messages(values, history), self._renderer.schema, self._sampling
        )
        student = self.settings.student
        return PreparedPrompt(self.spec.name, student.provider, student.model, request)

    def validate_output(self, reply: Any) -> Any:
        """The typed value of a reply that you fetched yourself."""
        answer = self._read(as_reply(reply), None, ())
        if answer.outcome != "answered":
            raise OutputError(f"{self.name}: {answer.problem}", answer.reply.text)
        return answer.value

    def run(
        self, values: Values = None, executor: Executor | None = None, *, history: History = ()
    ) -> Any:
        """Text, an integer, an instance of the prompt's class, or a `Record` of its outputs."""
        return self.complete(values, executor, history=history).value

    async def arun(
        self, values: Values = None, executor: Executor | None = None, *, history: History = ()
    ) -> Any:
        return (await self.acomplete(values, executor, history=history)).value

    def complete(
        self, values: Values = None, executor: Executor | None = None, *, history: History = ()
    ) -> Result:
        """Like `run`, with the reply's text and what it cost."""
        with self._start(values, history) as run:
            while (result := run.accept(self._ask(run.prepared, executor))) is None:
                pass
        return result

    async def acomplete(
        self, values: Values = None, executor: Executor | None = None, *, history: History = ()
    ) -> Result:
        import asyncio

        send = executor or self.executor or self._send
        result = None
        with self._start(values, history) as run:
            while result is None:
                is_async = inspect.iscoroutinefunction(send)
                reply = (
                    send(run.prepared) if is_async else await asyncio.to_thread(send, run.prepared)
                )
                result = run.accept(as_reply(await reply if inspect.isawaitable(reply) else reply))
        return result

    def stream(self, values: Values = None, *, history: History = ()) -> Stream:
        """The reply's text as it arrives, and then its validated `value`."""
        return Stream(self._pieces(self._start(values, history)))

    @cached_property
    def settings(self) -> OptimizationConfig:
        return self._options.get("settings") or settings_for([self.spec], self._options)

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._asked)

    @cached_property
    def _asked(self) -> PromptSpec:
        """A prompt that declares no output takes that of `output_model`."""
        model, contract = self._options.get("output_model"), self.spec.contract
        return (
            self.spec.with_class(model) if model and contract and self.spec.is_bare else self.spec
        )

    @cached_property
    def _sampling(self) -> PromptConfig:
        sampling = with_sampling(self.spec, self.settings)[0].config
        cap = self._options.get("max_tokens")
        return (
            validated(PromptConfig, dict(sampling) | {"max_tokens": cap}, "max_tokens")
            if cap
            else sampling
        )

    def _start(self, values: Values, history: History) -> Run:
        turns, given, options = _turns(history), values or {}, self._options
        return Run(
            self.prepare(given, turns),
            lambda reply: self._read(reply, given, turns),
            options.get("retries", RETRIES),
            options.get("hooks", ()),
            self.version,
            given,
        )

    def _read(self, reply: Reply, values: Values, history: Sequence[Message]) -> Answer:
        answer = read_answer(self._asked, reply, values, history)
        model = self._options.get("output_model")
        if model is None or answer.outcome != "answered" or isinstance(answer.value, model):
            return answer
        try:
            return replace(answer, value=model.model_validate(as_data(answer.value)))
        except ValidationError as error:
            return Answer("invalid", reply, problem=explain(error))

    def _ask(self, prepared: PreparedPrompt, executor: Executor | None = None) -> Reply:
        reply = (executor or self.executor or self._send)(prepared)
        if inspect.iscoroutine(reply):
            reply.close()
            raise TypeError("This executor is async. Use arun.")
        return as_reply(reply)

    def _send(self, prepared: PreparedPrompt) -> Reply:
        return self._client().complete(prepared.request)

    def _client(self) -> Client:
        return shared_client(
            self.settings.student, "student", self._options.get("progress", SILENT)
        )

    def _pieces(self, run: Run) -> Generator[str, None, Result]:
        """Only the first attempt is streamed, since what was shown cannot be taken back."""
        with run:
            if self.executor:
                reply = self._ask(run.prepared)
                yield reply.text
            else:
                reply = yield from self._client().stream(run.prepared.request)
            while (result := run.accept(reply)) is None:
                reply = self._ask(run.prepared)
        return result


def _turns(history: History) -> list[Message]:
    return [validated(Message, turn, f"history[{at}]") for at, turn in enumerate(history)]
