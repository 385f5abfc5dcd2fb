"""Loading and saving prompts, one at a time or a folder at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Unpack

from prompt_better.errors import PromptNotFoundError
from prompt_better.formats import load_spec, loads_spec, save_spec
from prompt_better.formats.catalog import Catalog
from prompt_better.formats.paths import PROMPT_JSON, SUFFIXES
from prompt_better.runtime.prompt import Prompt, PromptOptions
from prompt_better.spec import PromptSpec


def load_prompt(
    path: Path | str, root: Path | str | None = None, **options: Unpack[PromptOptions]
) -> Prompt:
    """The suffix may be left out. `root` is the folder that includes are named from."""
    candidates = (Path(path), *(Path(f"{path}{end}") for end in SUFFIXES), Path(path, PROMPT_JSON))
    file = next((candidate for candidate in candidates if candidate.is_file()), None)
    if file is None:
        raise PromptNotFoundError(f"{path}: no such prompt file.")
    return Prompt(load_spec(file, Path(root) if root else None), **options)


def loads_prompt(
    text: str,
    format: Literal["json", "toml", "yaml"] = "yaml",
    root: Path | str | None = None,
    **options: Unpack[PromptOptions],
) -> Prompt:
    return Prompt(loads_spec(text, format, None, Path(root) if root else None), **options)


def save_prompt(prompt: Prompt | PromptSpec, path: Path | str) -> list[str]:
    """The path's suffix chooses the format. Returns what that format cannot hold."""
    spec, target = prompt.spec if isinstance(prompt, Prompt) else prompt, Path(path)
    from prompt_better.formats.convert import converted_for

    spec, losses = converted_for(spec, target)
    save_spec(spec, target)
    return losses


class PromptRegistry(Mapping[str, Prompt]):
    """`registry["support.refund"]` is `support/refund.yaml`, read again whenever it changes."""

    def __init__(self, root: Path | str, **options: Unpack[PromptOptions]) -> None:
        self._catalog, self._options = Catalog(root), options
        self._prompts: dict[Path, Prompt] = {}

    def __getitem__(self, reference: str) -> Prompt:
        """By id or name, with `@VERSION` or `@latest` if wanted."""
        return self._at(self._catalog.resolve(reference))

    def __getattr__(self, name: str) -> Prompt:
        try:
            if not name.startswith("_"):
                return self[name]
        except PromptNotFoundError as error:
            raise AttributeError(str(error)) from error
        raise AttributeError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __len__(self) -> int:
        return len(self.names())

    def names(self) -> list[str]:
        return list(self.paths())

    def all(self) -> dict[str, Prompt]:
        return {key: self._at(path) for key, path in self.paths().items()}

    def paths(self) -> dict[str, Path]:
        return dict(self._catalog.paths(refresh=True))

    def resolve(self, reference: str) -> Path:
        return self._catalog.resolve(reference)

    def versions(self, key: str) -> dict[str, Path]:
        """From the lowest to the highest."""
        self._catalog.paths(refresh=True)
        return self._catalog.versions(key)

    def partials(self) -> list[Path]:
        return self._catalog.partials()

    def clear_cache(self) -> None:
        self._catalog.clear()
        self._prompts.clear()

    def _at(self, path: Path) -> Prompt:
        spec, prompt = self._catalog.load(path), self._prompts.get(path)
        if prompt is None or prompt.spec is not spec:
            prompt = self._prompts[path] = Prompt(spec, **self._options)
        return prompt
