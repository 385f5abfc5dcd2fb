"""The prompts of a folder by dotted id, each read when asked for and again when it changes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_better.errors import InputError, PromptNotFoundError
from prompt_better.files import did_you_mean, file_signature, read_text
from prompt_better.formats.paths import (
    OPTIMIZED,
    PROMPT_JSON,
    TOML_SUFFIX,
    YAML_SUFFIXES,
    split_name,
)
from prompt_better.formats.prompt_files import load_spec
from prompt_better.spec.model import PromptSpec

LATEST = "latest"
_BODY_KEYS = {b"template", b"messages", b"input_schema", b"output_schema"}
_TOP_KEY = re.compile(
    rb"""(?:^|\A\xef\xbb\xbf|[{,]\s*)["']?(name|description|%s)["']? *:""" % b"|".join(_BODY_KEYS),
    re.MULTILINE,
)


class Catalog:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        if not self.root.is_dir():
            raise InputError(
                f"{root}: no such folder. Name yours with --prompts-dir, "
                "or start one with: prompt-better init"
            )
        self._paths: dict[str, Path] | None = None
        self._loaded: dict[Path, tuple[object, PromptSpec]] = {}
        self._by_name: dict[str, Path] = {}

    def paths(self, *, refresh: bool = False) -> dict[str, Path]:
        """Each id with its file, in order of id."""
        if self._paths is None or refresh:
            found: dict[str, Path] = {}
            for key, path in _scan(self.root):
                if key not in found:
                    found[key] = path
                elif path.suffix != ".yml":  # Which loses to .yaml.
                    found[path.relative_to(self.root).as_posix()] = path
            self._paths = dict(sorted(found.items()))
        return self._paths

    def load(self, path: Path) -> PromptSpec:
        current = file_signature(
            path
        )  # Before reading, so that an edit in between is seen next time.
        seen, spec = self._loaded.get(path, (None, None))
        if (
            spec
            and seen == current
            and all(file_signature(f) == s for f, s in spec.template.included_files.items())
            and all(file_signature(f) == s for f, s in spec.as_read.companions)
        ):
            return spec
        spec = load_spec(path, self.root)
        self._loaded[path] = current, spec
        return spec

    def clear(self) -> None:
        self._paths, self._loaded, self._by_name = None, {}, {}

    def resolve(self, reference: str) -> Path:
        """The file of an id or of a prompt's name, with `@VERSION` or `@latest` if wanted."""
        path = self.paths().get(reference)
        if path and path.exists():
            return path
        if path := self._by_name.get(reference):
            with suppress(InputError):
                if reference in (name := self.load(path).name, _as_attribute(name)):
                    return path
        if path := self.paths(refresh=True).get(reference):
            return path
        key, pinned, version = reference.rpartition("@")
        if pinned:
            return self._version(key, version)
        self._by_name[reference] = path = self._named(reference)
        return path

    def spelling_out(self, name: str) -> list[PromptSpec]:
        """The prompts of this name, found without parsing the files that do not hold it."""
        found = []
        for path in self.paths().values():
            with suppress(InputError):
                if name in read_text(path) and (spec := self.load(path)).name == name:
                    found.append(spec)
        return found

    def versions(self, key: str) -> dict[str, Path]:
        """Of the prompts with this whole id or name, or named by its last part in its folder."""
        *folders, last = key.split(".")
        folder = self.root.joinpath(*folders)
        found: dict[bool, list[tuple[str, Path]]] = {}
        for other, path in self.paths().items():
            if other == key:
                spec: PromptSpec | None = self.load(path)
            else:
                spec = self._if_valid(path)
            home = path.parents[1] if path.name == PROMPT_JSON else path.parent
            if spec and (key in (other, spec.name) or (home == folder and spec.name == last)):
                is_local = other == key or home == folder
                found.setdefault(is_local, []).append((spec.metadata.version, path))
        candidates = found.get(True, []) + (found.get(False, []) if folders else [])
        candidates = candidates or self._in_one_folder(key, found.get(False, []))
        versions: dict[str, Path] = {}
        for version, path in sorted(candidates, key=lambda pair: _order(pair[0])):
            if version in versions:
                raise InputError(f"{path}: {versions[version]} is {key}@{version} too. Change one.")
            versions[version] = path
        return versions

    def partials(self) -> list[Path]:
        return sorted(
            path
            for path in self.root.rglob("*")
            if any(part[0] == "_" for part in path.relative_to(self.root).parts)
            and path.is_file()
            and path.suffix not in (".py", ".pyc")
        )

    def _in_one_folder(self, name: str, found: list[tuple[str, Path]]) -> list[tuple[str, Path]]:
        if len({path.parent for _, path in found}) > 1:
            raise self._ambiguous(name, [path for _, path in found])
        return found

    def _version(self, key: str, version: str) -> Path:
        versions = self.versions(key)
        if not versions:
            raise self._not_found(key, [])
        if version == LATEST:
            return list(versions.values())[-1]
        if version not in versions:
            raise PromptNotFoundError(
                f'"{key}" has no version {version}. It has: {", ".join(versions)}.'
            )
        return versions[version]

    def _named(self, name: str) -> Path:
        if len(found := self.spelling_out(name)) == 1 and found[0].source_path:
            return found[0].source_path
        specs = {p: spec for p in self.paths().values() if (spec := self._if_valid(p))}
        matches = [path for path, spec in specs.items() if spec.name == name]
        matches = matches or [p for p, s in specs.items() if _as_attribute(s.name) == name]
        matches = matches or [p for key, p in self.paths().items() if key.endswith(f".{name}")]
        if len(matches) > 1:
            raise self._ambiguous(name, matches)
        if not matches:
            raise self._not_found(name, [spec.name for spec in specs.values()])
        return matches[0]

    def _if_valid(self, path: Path) -> PromptSpec | None:
        try:
            return self.load(path)
        except InputError:
            return None

    def _ambiguous(self, name: str, paths: list[Path]) -> InputError:
        keys = [key for key, path in self.paths().items() if path in paths]
        return InputError(f'Several prompts are named "{name}". Use an id: {", ".join(keys)}.')

    def _not_found(self, name: str, names: list[str]) -> PromptNotFoundError:
        hint = did_you_mean(name, [*names, *self.paths()])
        broken = [str(path) for path in self.paths().values() if not self._if_valid(path)]
        unread = f" These do not load; run validate: {', '.join(broken[:5])}." if broken else ""
        return PromptNotFoundError(f'No prompt is named "{name}" in {self.root}.{hint}{unread}')


def _scan(root: Path) -> Iterator[tuple[str, Path]]:
    for current, folders, names in os.walk(root):
        folders.sort()
        folder = Path(current)
        parts = folder.relative_to(root).parts
        is_aside = any(part[0] in "_." for part in parts)
        for name in sorted(names):
            if name == PROMPT_JSON:
                yield ".".join(parts) or "prompt", folder / name
            elif not is_aside and name[0] not in "_." and _is_prompt(folder, name):
                yield ".".join([*parts, split_name(name)[0]]), folder / name


def _is_prompt(folder: Path, name: str) -> bool:
    """Other YAML files may share the folder, and are told apart without parsing them."""
    stem, suffix = split_name(name)
    if stem == OPTIMIZED or suffix not in YAML_SUFFIXES:
        return suffix == TOML_SUFFIX and stem != OPTIMIZED
    if stem.endswith(".evals"):
        return False
    try:
        keys = set(_TOP_KEY.findall((folder / name).read_bytes()))
    except OSError:
        return False
    return len(keys) >= 2 and not keys.isdisjoint(_BODY_KEYS)


def _as_attribute(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _order(version: str) -> list[int]:
    return [int(re.sub(r"[^0-9]", "", part) or 0) for part in version.split(".")]
