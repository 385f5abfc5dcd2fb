"""Changing, adding or removing one entry of a list in TOML or YAML. No other line is touched."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import yaml

from prompt_better.errors import InputError
from prompt_better.formats import toml_text, yaml_text

ListEntry = dict[str, Any]
Span = tuple[int, int]
"""From a first line to the line after the last."""

_LINE = re.compile(r".*\n|.+")
_HEADER = re.compile(r"\s*\[\[?\s*([\w.\"' -]+?)\s*\]\]?\s*(#.*)?$")


def entries(document: Any, key: str) -> list[ListEntry]:
    """The list under `key`, or the document itself if that is a list."""
    return list(document if isinstance(document, list) else (document or {}).get(key) or [])


def in_toml(text: str, key: str, index: int | None, entry: ListEntry | None) -> str:
    """With no `index` the entry is added, and with no `entry` that at `index` is removed."""
    return _edit(text, key, index, entry, toml_text.parse_toml, toml_text.rewritten, _spliced_toml)


def in_yaml(text: str, key: str, index: int | None, entry: ListEntry | None) -> str:
    return _edit(text, key, index, entry, yaml_text.parse_yaml, yaml_text.rewritten, _spliced_yaml)


def _edit(
    text: str,
    key: str,
    index: int | None,
    entry: ListEntry | None,
    parse: Callable[[str], Any],
    rewritten: Callable[[str, ListEntry, ListEntry], str],
    splice: Callable[[list[str], str, int | None, ListEntry, ListEntry | None], None],
) -> str:
    document = parse(text)
    before, after = entries(document, key), entries(document, key)
    at = len(after) if index is None else index
    after[at : at + 1] = [] if entry is None else [entry]
    with suppress(InputError, LookupError):  # A list that is not written an entry to a block.
        lines = _LINE.findall(text.replace("\r\n", "\n").removesuffix("\n") + "\n")
        splice(lines, key, index, {} if index is None else before[index], entry)
        edited = "".join(lines)
        read = parse(edited)
        if entries(read, key) == after and _rest(read, key) == _rest(document, key):
            return edited.replace("\n", "\r\n") if "\r\n" in text else edited
    if isinstance(document, list):
        edited = rewritten("", {}, {key: after})
    else:
        edited = rewritten(text, {key: before} if before else {}, {key: after})
    if any(comment.strip() not in edited for comment in re.findall(r"(?:^|\s)#.*", text)):
        raise InputError("this change would lose a comment. Make it in your editor.")
    return edited


def _rest(document: Any, key: str) -> ListEntry:
    return {k: v for k, v in document.items() if k != key} if isinstance(document, dict) else {}


def _trimmed(lines: list[str], start: int, end: int) -> Span:
    """Comments and blank lines after an entry belong to whatever follows."""
    while end > start + 1 and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return start, end


def _put(lines: list[str], spans: list[Span], index: int | None, block: str, gap: str) -> None:
    if index is None:
        end = spans[-1][1] if spans else len(lines)
        lines.insert(end, gap + block)
        return
    start, end = spans[index]
    if not block and start and not lines[start - 1].strip():
        start -= 1
    elif not block and end < len(lines) and not lines[end].strip():
        end += 1
    lines[start:end] = [block]


def _spliced_toml(
    lines: list[str], key: str, index: int | None, old: ListEntry, new: ListEntry | None
) -> None:
    headers = [
        (at, found[1])
        for at, line in enumerate(lines)
        if (found := _HEADER.match(line)) and not found[1].startswith(f"{key}.")
    ]
    spans = [
        _trimmed(lines, start, end)
        for (start, name), (end, _) in pairwise([*headers, (len(lines), "")])
        if name == key
    ]
    block = ""
    if new is not None:
        # As a table of its own, an entry is patched key by key.
        source = "" if index is None else "".join(lines[slice(*spans[index])])
        table = source.replace("[[", "[", 1).replace("]]", "]", 1)
        edited = toml_text.rewritten(table, {key: old} if old else {}, {key: new})
        block = edited.replace("[", "[[", 1).replace("]", "]]", 1)
    _put(lines, spans, index, block, "\n")


def _spliced_yaml(
    lines: list[str], key: str, index: int | None, old: ListEntry, new: ListEntry | None
) -> None:
    node = yaml.compose("".join(lines), yaml.SafeLoader)
    if isinstance(node, yaml.MappingNode):
        node = {name.value: value for name, value in node.value}[key]
    if not isinstance(node, yaml.SequenceNode) or node.flow_style:
        raise LookupError
    starts = [item.start_mark.line for item in node.value]
    spans = [_trimmed(lines, *pair) for pair in pairwise([*starts, node.end_mark.line])]
    block = ""
    if new is not None:
        at = -1 if index is None else index
        width = node.value[at].start_mark.column
        dash, own = lines[starts[at]][:width], [] if index is None else lines[slice(*spans[at])]
        source = "".join(
            line[width:] if number == 0 else re.sub(f"^ {{0,{width}}}", "", line)
            for number, line in enumerate(own)
        )
        first, *others = _LINE.findall(yaml_text.rewritten(source, old, new))
        indented = (" " * width + line if line.strip() else line for line in others)
        block = dash + first + "".join(indented)
    is_spaced = len(starts) < 2 or not lines[starts[-1] - 1].strip()
    _put(lines, spans, index, block, "\n" * is_spaced)
