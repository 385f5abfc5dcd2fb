"""The files that a Jinja template includes. None can come from outside the root."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath

from prompt_better.errors import TemplateError
from prompt_better.files import file_signature, read_text
from prompt_better.formats.paths import root_of

DEEPEST = 10


class Partials:
    """A template's included files. Each is read once, so that a loaded prompt stays as it was."""

    def __init__(self, root: Path | None, prompt: Path | None = None) -> None:
        """Names are sought from `root`, and then from the folder of the `prompt` file."""
        self.root, self._prompt = root or (prompt and root_of(prompt)), prompt
        self._texts: dict[str, str] = {}
        self.stamps: dict[Path, object] = {}
        """Each place that was tried, to tell later whether it has changed."""

    def find(self, name: str) -> str | None:
        if name not in self._texts and self.root is not None:
            folders = (self.root, self._prompt.parent) if self._prompt else (self.root,)
            paths = [f / name for f in folders if _is_inside(self.root, f / name, name)]
            if not paths:
                raise TemplateError(
                    f'"{name}" is outside {self.root}. Move it there, and name it from there.',
                    "PK003",
                )
            for path in paths:
                self.stamps[path] = file_signature(path)
                if self.stamps[path] and path.is_file():
                    self._texts[name] = read_text(path)
                    break
        return self._texts.get(name)

    def missing(self, name: str) -> TemplateError:
        advice = f"Put it in {self.root}" if self.root else "Give the prompt a root"
        return TemplateError(f'"{name}" is not found. {advice}, or correct the name.', "PK003")


def _is_inside(root: Path, path: Path, name: str) -> bool:
    try:
        return not PureWindowsPath(name).anchor and path.resolve().is_relative_to(root.resolve())
    except (ValueError, RuntimeError):  # A NUL in the name, or a loop of links.
        return False
