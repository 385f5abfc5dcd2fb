"""Changing a document as little as it takes, so that its comments and order survive."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any

from prompt_better.errors import InputError

Document = dict[str, Any]


def patched(
    written: Any, before: Any, after: Any, styled: Callable[[Any], Any] = lambda v: v
) -> Any:
    """`written`, which was read as `before`, changed in place to mean `after`."""
    if before == after:
        return written
    if all(isinstance(value, dict) for value in (written, before, after)):
        for key in [key for key in written if key in before and key not in after]:
            del written[key]
        for key, value in after.items():
            if key in before and key in written:
                _put(written, key, patched(written[key], before[key], value, styled))
            elif key not in before or before[key] != value:
                written[key] = styled(value)
        return written
    if not all(isinstance(value, list) for value in (written, before, after)):
        return styled(after)
    if len(written) == len(before) == len(after) and _names(before) == _names(after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            _put(written, at, patched(written[at], *pair, styled))
        return written
    if before and after[1:] == before and not _names(after)[0]:
        written.insert(0, styled(after[0]))
        return written
    if type(written) is list and None not in _names(before) + _names(after):
        known = {read["name"]: (raw, read) for raw, read in zip(written, before, strict=True)}
        return [patched(*known[f["name"]], f) if f["name"] in known else f for f in after]
    return styled(after)


def _put(container: Any, key: Any, value: Any) -> None:
    if container[key] is not value:
        container[key] = value


def _names(items: list[Any]) -> list[Any]:
    return [item.get("name") if isinstance(item, dict) else None for item in items]


def rewrite(
    text: str,
    before: Document,
    after: Document,
    parse: Callable[[str], Any],
    *editors: Callable[[str, Document, Document], str],
) -> str:
    """Edit the text, and read it back. Where that fails, the meaning is kept before the look."""
    if before == after:
        return text
    meant = patched(_unshared(parse(text) or {}), before, after)
    afresh: tuple[str, Document, Document] = "", {}, meant
    starts = (text.replace("\r\n", "\n"), before, after), afresh
    for start, edit in product(starts, editors):
        with suppress(Exception):  # Such as an editor that reads less than the parser does.
            edited = edit(*start)
            if parse(edited) == meant:
                return edited.replace("\n", "\r\n") if "\r\n" in text else edited
    raise InputError("the prompt holds a value that this format cannot write. Use prompt.json.")


def _unshared(value: Any) -> Any:
    """YAML's aliases make one object stand in several places."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value
