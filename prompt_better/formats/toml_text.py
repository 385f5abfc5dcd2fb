"""TOML as text: read quickly, and rewritten with its comments."""

from __future__ import annotations

from typing import Any

import rtoml

from prompt_better.errors import InputError
from prompt_better.formats.patch import patched, rewrite


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return rtoml.loads(text.replace("\r\n", "\n"))
    except ValueError as error:
        lines = str(error).strip().splitlines()
        reason = lines[0] if len(lines) == 1 else f"{lines[0]}: {lines[-1]}"
        raise InputError(f"not valid TOML: {reason.removeprefix('TOML parse error ')}.") from error


def rewritten(text: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    """`text`, in which `before` was read, changed to say `after`."""
    return rewrite(text, before, after, parse_toml, _edited)


def _edited(source: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    import tomlkit

    return tomlkit.dumps(patched(tomlkit.parse(source), before, after, _styled))


def _styled(value: Any, *, inline: bool = False) -> Any:
    import tomlkit

    if isinstance(value, str) and not inline:
        is_prose = "\n" in value.strip() and value.replace("\n", "").isprintable()
        if is_prose and value[0] != "\n" and value[-1] != '"':
            return tomlkit.string(value, multiline=True)
    if isinstance(value, list):
        return [_styled(item, inline=inline) for item in value]
    if not isinstance(value, dict):
        return value
    members = {
        key: _styled(item, inline=inline or key in ("inputs", "output", "history", "variable"))
        for key, item in value.items()
    }
    if not inline:
        return members
    table = tomlkit.inline_table()
    table.update(members)
    return table
