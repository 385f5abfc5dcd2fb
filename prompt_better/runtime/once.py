"""`render` and `run`: one prompt, one set of inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from prompt_better.cases.case import InputFile, resolve_history
from prompt_better.errors import InputError, ModelError
from prompt_better.files import did_you_mean, validated
from prompt_better.models import Client
from prompt_better.models.team import required
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Renderer, Request, with_sampling
from prompt_better.runtime.answer import Answer, ask
from prompt_better.settings import OptimizationConfig
from prompt_better.spec.discovery import select_prompt


class Call:
    def __init__(
        self,
        config: OptimizationConfig,
        inputs: Mapping[str, Any],
        history: Sequence[Any] = (),
        progress: Progress = SILENT,
    ) -> None:
        written, specs = select_prompt(config.prompts_dir, config.prompt_name)
        spec, notes = with_sampling(written, config)
        given = validated(InputFile, {"inputs": inputs, "history": history}, "The values given")
        names = [field.name for field in spec.inputs]
        for name in sorted(given.inputs.keys() - set(names)):
            notes.append(f'"{name}" is not an input, so it is left out.{did_you_mean(name, names)}')
        try:
            self._inputs = spec.read_inputs(given.inputs)
        except InputError as error:
            raise InputError(f"{spec.source_path}: {error}") from error
        self._history = resolve_history(given.history, specs)
        self._config, self._renderer, self._progress = config, Renderer(spec), progress
        for note in notes:
            progress.note(note)

    def request(self) -> Request:
        return self._renderer.render(self._inputs, self._history)

    def run(self) -> Answer:
        """An answer that has an output, or else an error."""
        student = required(self._config.student, "student")
        with closing(Client(student, progress=self._progress)) as client:
            answer = ask(client, self._renderer, self._inputs, self._history)
        if answer.output is None:
            reply = f" It was: {answer.reply.text!r:.300}" if answer.outcome == "invalid" else ""
            raise ModelError(f"No usable reply ({answer.outcome}): {answer.problem}.{reply}")
        return answer
