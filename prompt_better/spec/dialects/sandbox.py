"""Jinja's sandbox keeps a template from Python's objects. This one also bounds its work."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound, UndefinedError, nodes
from jinja2.filters import FILTERS
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from prompt_better.errors import InputError
from prompt_better.files import weight
from prompt_better.spec.dialects.partials import Partials
from prompt_better.spec.dialogue import Fill

MAX_CHARS = 8_000_000
MAX_STEPS = 400_000
MAX_SECONDS = 10
_CHARS_PER_STEP = 100
_MAX_BITS = 10_000
# These make a result as large as a number or a text that they are given.
_PADDING = {"batch", "center", "expandtabs", "indent", "ljust", "rjust", "slice", "to_bytes"}
_PADDING |= {"round", "tojson", "zfill"}
_WEAVING = {"join", "replace", "translate", "urlize", "wordwrap"}
_GROWING = {"append", "extend", "insert", "setdefault", "update"}
_FORMATTING = {"format", "format_map", "strftime"}
_WIDE_FORMAT = re.compile(r"%[^a-zA-Z%]*(?:\d{5}|\*)|\{[^{}]*:[^{}]*(?:\d{5}|\{)")


@dataclass
class _Allowance:
    steps: int
    deadline: float
    """For steps that are few but slow, such as searching a long list."""


_allowance: ContextVar[_Allowance] = ContextVar("allowance")


def _spend(steps: int) -> None:
    left = _allowance.get()  # Unset while compiling, so Jinja folds no constant that is guarded.
    left.steps -= steps
    if left.steps < 0 or time.monotonic() > left.deadline:
        limit = f"{MAX_STEPS:,} steps" if left.steps < 0 else f"{MAX_SECONDS} seconds"
        raise InputError(f"the template was stopped after {limit}. Shorten its loops.")


def _allow(chars: int) -> None:
    if chars > MAX_CHARS:
        raise InputError(f"the template was stopped: a value grew past {MAX_CHARS:,} characters.")


def _weighed(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _MAX_BITS:
        _allow(MAX_CHARS + 1)
    size = len(value) if isinstance(value, str) else weight(value, MAX_CHARS)
    _allow(size)
    _spend(1 + size // _CHARS_PER_STEP)
    return value


def _counted(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _spend(1)
        yield item


def _foresee(name: str, subject: Any, arguments: Iterable[Any]) -> None:
    """Stop a call before it builds what could not be kept."""
    if name in _FORMATTING and isinstance(subject, str):
        _allow(MAX_CHARS + 1 if _WIDE_FORMAT.search(subject) else 0)
        _allow((subject.count("{") + subject.count("%")) * weight(list(arguments), MAX_CHARS) // 8)
    elif name in _PADDING:
        sizes = [abs(a) if isinstance(a, int) else weight(a, MAX_CHARS) for a in arguments]
        text = str(subject)
        _allow(max(sizes, default=0) * (16 + sum(map(text.count, "\n\t,"))))
    elif name in _WEAVING:
        given = list(arguments)
        places = len(subject) if hasattr(subject, "__len__") else 1
        if name == "replace" and given:
            places = str(subject).count(str(given.pop(0)))
        elif name == "join" and isinstance(subject, str) and given and hasattr(given[0], "__len__"):
            given = [" " * len(given[0])]
        _allow(places * max((len(str(a)) for a in given if not isinstance(a, int)), default=0))


def _guarded(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    at = int(hasattr(apply, "jinja_pass_arg"))

    @wraps(apply)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        _spend(1)
        _foresee(name, arguments[at], [*arguments[at + 1 :], *keywords.values()])
        result = apply(*arguments, **keywords)
        return _weighed(list(_counted(result)) if isinstance(result, Iterator) else result)

    return guarded


_FILTERS = {
    name: _guarded(name, cast(Callable[..., Any], apply)) for name, apply in FILTERS.items()
}
_FILTERS |= {"(weighed)": _weighed, "(counted)": _counted}


class _Metering(NodeTransformer):
    """Counts each turn of a loop, and weighs what Jinja builds without a call."""

    def generic_visit(self, node: nodes.Node, *_: Any, **__: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("(counted)", node.iter)
        is_built = isinstance(node, nodes.Concat | nodes.List | nodes.Dict | nodes.Tuple)
        if is_built and getattr(node, "ctx", "load") == "load":
            return _through("(weighed)", node)
        return node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self, partials: Partials) -> None:
        super().__init__(
            loader=FunctionLoader(partials.find),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            optimized=False,
            auto_reload=False,
        )
        self.filters = _FILTERS
        del self.globals["lipsum"]
        self._partials = partials

    def fill_for(self, source: str) -> Fill:
        try:
            template = self.from_string(source)
        except (SyntaxError, RecursionError) as error:  # Python's limits on nesting.
            raise InputError("the template is nested too deeply.") from error
        shared = dict(self.globals)

        def fill(values: Mapping[str, Any]) -> str:
            token = _allowance.set(_Allowance(MAX_STEPS, time.monotonic() + MAX_SECONDS))
            try:
                context = template.new_context({**shared, **values}, shared=True)
                return self.concat(template.root_render_func(context))
            except InputError:
                raise
            except TemplateNotFound as error:
                raise self._partials.missing(str(error.name)) from error
            except UndefinedError as error:
                raise InputError(f"{error}. Give it, and declare it as an input.") from error
            except RecursionError as error:
                raise InputError("the template was stopped: it calls itself forever.") from error
            except Exception as error:
                raise InputError(f"the template failed: {error}".rstrip(".") + ".") from error
            finally:
                _allowance.reset(token)

        return fill

    def _generate(self, source: nodes.Template, *arguments: Any, **keywords: Any) -> str:
        metered = _Metering().visit(source).set_environment(self)
        return super()._generate(metered, *arguments, **keywords)

    def _load_template(self, name: str, shared: Any) -> Any:
        _spend(10)
        return super()._load_template(name, shared)

    def concat(self, pieces: Iterable[str]) -> str:
        kept, size = [], 0
        for piece in pieces:
            kept.append(piece)
            size += len(piece)
            if size > MAX_CHARS:
                _allow(size)
        _spend(size // _CHARS_PER_STEP)
        return "".join(kept)

    def call(__self, __context: Context, __obj: Any, *arguments: Any, **keywords: Any) -> Any:
        subject = getattr(getattr(__obj, "__wrapped__", __obj), "__self__", None)
        given = [*arguments, *(v for k, v in keywords.items() if not k.startswith("_"))]
        _spend(4)
        name = str(getattr(__obj, "__name__", ""))
        _foresee(name, subject, given)
        result = super().call(__context, __obj, *arguments, **keywords)
        if name in _GROWING:
            _allow(weight(subject, MAX_CHARS))
        return _weighed(result)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            _foresee("format", left, [right])
        elif operator == "**" and isinstance(left, int) and isinstance(right, int):
            _allow(MAX_CHARS + 1 if (abs(left).bit_length() - 1) * right > _MAX_BITS else 0)
        elif operator == "*":
            for count, repeated in ((left, right), (right, left)):
                if isinstance(count, int) and isinstance(repeated, str | bytes | list | tuple):
                    _allow(count * weight(repeated, MAX_CHARS))
        return _weighed(super().call_binop(context, operator, left, right))
