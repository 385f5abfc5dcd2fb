"""`render`, `run` and `cost`: one prompt, one set of inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prompt_better.cases.case import InputFile, resolve_history
from prompt_better.errors import InputError, error_context
from prompt_better.files import did_you_mean, parse_json, read_json, read_text, validated
from prompt_better.formats import select_prompt
from prompt_better.progress import SILENT, Progress
from prompt_better.render import Request, with_sampling
from prompt_better.runtime.attempts import Result, Stream
from prompt_better.runtime.prompt import RETRIES, Prompt
from prompt_better.runtime.providers import with_own_model
from prompt_better.settings import Settings


@dataclass(frozen=True)
class Given:
    inputs: Any = field(default_factory=dict)
    history: Sequence[Any] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    """Inputs that were typed as text, whatever their type."""
    ask: Callable[[str], str] | None = None
    """Supplies an input that is missing."""


def read_values(file: Path | None, inline: str | None) -> dict[str, Any]:
    sources = {"--vars": parse_json(inline or "{}", "--vars")}
    if file and file.suffix == ".json":
        sources = {str(file): read_json(file)} | sources
    elif file:
        from prompt_better.formats.yaml_text import parse_yaml

        text = read_text(file)
        with error_context(file):
            sources = {str(file): parse_yaml(text)} | sources
    for place, values in sources.items():
        if not isinstance(values, dict):
            raise InputError(f"{place}: should map each input's name to its value.")
    return {name: value for values in sources.values() for name, value in values.items()}


class Call:
    def __init__(
        self,
        config: Settings,
        given: Given,
        progress: Progress = SILENT,
        max_tokens: int = 0,
        retries: int = RETRIES,
    ) -> None:
        spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
        config = with_own_model(config, [spec])
        _, notes = with_sampling(spec, config)
        written = {"inputs": given.inputs, "history": given.history}
        checked = validated(InputFile, written, "The values given")
        texts = dict(given.texts)
        for wanted in spec.inputs if given.ask else ():
            is_needed = not spec.instructions.context or not (
                wanted.optional or wanted.default is not None
            )
            if given.ask and is_needed and wanted.name not in checked.inputs | texts:
                texts[wanted.name] = given.ask(wanted.name)
        typed = {name: spec.template.from_text(name, text) for name, text in texts.items()}
        self.inputs, self._history = checked.inputs | typed, resolve_history(checked.history, specs)
        self.prompt = Prompt(
            spec, settings=config, progress=progress, max_tokens=max_tokens, retries=retries
        )
        names = [field.name for field in spec.inputs]
        for name in (
            sorted(self.inputs.keys() - set(names))
            if not spec.template.refuses_unknown_inputs
            else ()
        ):
            notes.append(f'"{name}" is not an input, so it is left out.{did_you_mean(name, names)}')
        for note in notes:
            progress.note(note)

    @property
    def model(self) -> str:
        return self.prompt.settings.student.model

    def request(self) -> Request:
        return self.prompt.prepare(self.inputs, self._history).request

    @property
    def needs_model(self) -> bool:
        return self.prompt.needs_model(self.inputs, history=self._history)

    def run(self) -> Result:
        return self.prompt.complete(self.inputs, history=self._history)

    def stream(self) -> Stream:
        return self.prompt.stream(self.inputs, history=self._history)
