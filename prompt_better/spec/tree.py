"""The one tree that every template becomes, and Python's walk of it.

Swift, Kotlin and TypeScript walk the same tree. A node is a list that starts with its kind, and
a block is a list of these statements:

    ["text", T]   ["print", E]   ["set", NAME, E]   ["scope", BLOCK]
    ["if", E, BLOCK, BLOCK]      ["for", [NAME, ...], E, BLOCK, BLOCK if there are no items]
    ["python", REASON, FUNCTION], which only Python can run

An expression is ["const", VALUE], ["name", NAME], or [OPERATION, E, ...].
"""

from __future__ import annotations

import json
import operator
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from typing import Any

from prompt_better.errors import InputError
from prompt_better.files import approx_size
from prompt_better.spec.values import as_template_data, to_text

Node = list[Any]
Block = list[Node]
Fill = Callable[[Mapping[str, Any]], str]
_Step = Callable[[Any], Any]

MAX_CHARS, MAX_STEPS, MAX_SECONDS, MAX_BITS = 8_000_000, 400_000, 10, 10_000
CHARS_PER_STEP = 100
_UNDEFINED: Any = object()
_JSON = json.JSONEncoder(ensure_ascii=False, default=lambda moment: moment.isoformat())


@dataclass
class _Allowance:
    steps: int
    deadline: float
    """For steps that are few but slow, such as searching a long list."""


_allowance: ContextVar[_Allowance] = ContextVar("allowance")


@contextmanager
def limited() -> Iterator[None]:
    """A context that bounds a template's work, and turns its faults into errors of the input."""
    token = _allowance.set(_Allowance(MAX_STEPS, time.monotonic() + MAX_SECONDS))
    try:
        yield
    except InputError:
        raise
    except RecursionError as error:
        raise InputError("the template was stopped: it calls itself forever.") from error
    except Exception as error:
        raise InputError(f"the template failed: {error}".rstrip(".") + ".") from error
    finally:
        _allowance.reset(token)


def spend(steps: int) -> None:
    left = _allowance.get()  # Unset while Jinja compiles, so it folds no constant that is guarded.
    left.steps -= steps
    if left.steps < 0 or time.monotonic() > left.deadline:
        limit = f"{MAX_STEPS:,} steps" if left.steps < 0 else f"{MAX_SECONDS} seconds"
        raise InputError(f"the template was stopped after {limit}. Shorten its loops.")


def allow(chars: int) -> None:
    if chars > MAX_CHARS:
        raise InputError(f"the template was stopped: a value grew past {MAX_CHARS:,} characters.")


def weighed(value: Any) -> Any:
    """The value, once its size has been charged to the template."""
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        allow(MAX_CHARS + 1)
    size = len(value) if isinstance(value, str) else approx_size(value, MAX_CHARS)
    allow(size)
    spend(1 + size // CHARS_PER_STEP)
    return value


def filler(block: Block) -> Fill:
    """A function that writes the block's text for some values."""
    if all(node[0] in ("text", "python") or _only_reads(node) for node in block):
        steps = [_statement(node) for node in block]
        return lambda values: "".join([step(values) for step in steps])
    write = _block(block)

    def fill(values: Mapping[str, Any]) -> str:
        with limited():
            return write(dict(values))  # type: ignore[no-any-return]

    return fill


def obstacle(block: Block) -> str | None:
    """Why generated code could not follow the block, if it could not."""
    return next((node[1] for node in block if node[0] == "python"), None)


def _only_reads(node: Node) -> bool:
    """Whether the statement prints an input, and so needs no limits."""
    return node[0] == "print" and node[1][0] in ("name", "data")


def _block(block: Block) -> _Step:
    steps = [_statement(node) for node in block]

    def write(scope: dict[str, Any]) -> str:
        text = "".join([step(scope) for step in steps])
        allow(len(text))
        return text

    return write


def _statement(node: Node) -> _Step:
    match node:
        case ["text", text]:
            return lambda scope: text
        case ["print", expression]:
            value = _value(expression)
            return lambda scope: str(value(scope))
        case ["set", name, expression]:
            value = _expression(expression)
            return lambda scope: scope.update({name: value(scope)}) or ""
        case ["scope", block]:
            write = _block(block)
            return lambda scope: weighed(write(dict(scope)))
        case ["if", test, then, otherwise]:
            holds, branches = _value(test), (_block(otherwise), _block(then))
            return lambda scope: branches[bool(holds(scope))](scope)
        case ["for", names, items, body, otherwise]:
            return _loop(names, _value(items), _block(body), _block(otherwise))
    return node[2]  # type: ignore[no-any-return]


def _loop(names: Sequence[str], source: _Step, body: _Step, otherwise: _Step) -> _Step:
    def write(scope: dict[str, Any]) -> str:
        items, texts, size = list(source(scope)), [], 0
        for at, item in enumerate(items):
            loop = {"index": at + 1, "index0": at, "length": len(items)}
            loop |= {"first": at == 0, "last": at == len(items) - 1}
            bound = dict(zip(names, item, strict=True)) if names[1:] else {names[0]: item}
            texts.append(text := body(scope | bound | {"loop": loop}))
            spend(1 + len(text) // CHARS_PER_STEP)
            allow(size := size + len(text))
        return "".join(texts) if items else otherwise(dict(scope))

    return write


def _value(expression: Node) -> _Step:
    return _defined(_expression(expression), expression)


def _defined(look_up: _Step, expression: Node) -> _Step:
    """The same step, for which a value that is undefined is an error."""

    def value(scope: Mapping[str, Any]) -> Any:
        if (found := look_up(scope)) is _UNDEFINED:
            raise InputError(
                f'"{_path(expression)}" is missing, so the template has it undefined. '
                "Give it, or declare it as an input with a default."
            )
        return found

    return value


def _expression(node: Node) -> _Step:
    kind, first = node[0], node[1] if node[1:] else None
    if kind == "const":
        return lambda scope: first
    if kind == "name":
        return lambda scope: scope.get(first, _UNDEFINED)
    lax = [*map(_expression, node[1:])]
    strict = [*map(_defined, lax, node[1:])]
    match kind:
        case "is defined" | "is undefined":
            return lambda scope: (lax[0](scope) is _UNDEFINED) == (kind == "is undefined")
        case "is none":
            return lambda scope: lax[0](scope) is None
        case "data":
            return lambda scope: "" if (v := lax[0](scope)) is _UNDEFINED else to_text(v)
        case "if":
            return lambda scope: lax[1 if strict[0](scope) else 2](scope)
        case "and":
            return lambda scope: strict[0](scope) and lax[1](scope)
        case "or":
            return lambda scope: strict[0](scope) or lax[1](scope)
        case "default":
            return lambda scope: (
                lax[1](scope)
                if (v := lax[0](scope)) is _UNDEFINED or (strict[2](scope) and not v)
                else v
            )
    operation = _OPERATIONS[kind]
    if kind in _GROWING:
        return lambda scope: weighed(operation(*[operand(scope) for operand in strict]))
    return lambda scope: operation(*[operand(scope) for operand in strict])


def _path(node: Node) -> str:
    if node[0] == "get":
        return f"{_path(node[1])}.{_path(node[2])}"
    return str(node[1]) if node[0] in ("name", "const") else _path(node[1])


def _get(whole: Any, key: Any) -> Any:
    try:
        return whole[key]
    except (LookupError, TypeError):
        is_part = isinstance(whole, date) and isinstance(key, str) and not key.startswith("_")
        return getattr(whole, key, _UNDEFINED) if is_part else _UNDEFINED


def _join(items: Any, gap: Any) -> str:
    allow(len(items) * len(str(gap)))
    return str(gap).join(map(str, items))


def _csv(items: Any) -> str:
    if not isinstance(items, list):
        raise InputError(f"the filter csv takes a list, not {items!r:.60}.")
    return ", ".join(map(str, items))


_GROWING = {"list", "concat", "add", "join"}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "list": lambda *values: list(values),
    "get": _get,
    "concat": lambda *values: "".join(map(str, values)),
    "paragraphs": lambda *texts: "\n\n".join(filter(None, texts)),
    "not": operator.not_,
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lteq": operator.le,
    "gt": operator.gt,
    "gteq": operator.ge,
    "in": lambda part, whole: part in whole,
    "notin": lambda part, whole: part not in whole,
    "add": operator.add,
    "subtract": operator.sub,
    "length": len,
    "first": lambda items: next(iter(items), _UNDEFINED),
    "last": lambda items: next(reversed(items), _UNDEFINED),
    "join": _join,
    "csv": _csv,
    "items": lambda mapping: mapping.items(),
    "upper": lambda value: str(value).upper(),
    "lower": lambda value: str(value).lower(),
    "trim": lambda value: str(value).strip(),
    "repr": repr,
    "json": lambda value: _JSON.encode(as_template_data(value)),
    "moment": lambda moment, gap: moment.isoformat(gap),
}
