"""Jinja with bounds on its work, for templates that the common tree cannot hold."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any, cast

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound, UndefinedError, nodes
from jinja2.filters import FILTERS
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from prompt_better.errors import InputError
from prompt_better.files import approx_size
from prompt_better.formats.partials import Partials
from prompt_better.spec.tree import (
    CHARS_PER_STEP,
    MAX_BITS,
    MAX_CHARS,
    Fill,
    allow,
    limited,
    spend,
    weighed,
)

# These make a result as large as a number or a text that they are given.
_PADDING = {"batch", "center", "expandtabs", "indent", "ljust", "rjust", "slice", "to_bytes"}
_PADDING |= {"round", "tojson", "zfill"}
_WEAVING = {"join", "replace", "translate", "urlize", "wordwrap"}
_GROWING = {"append", "extend", "insert", "setdefault", "update"}
_FORMATTING = {"format", "format_map", "strftime"}
_WIDE_FORMAT = re.compile(r"%[^a-zA-Z%]*(?:\d{5}|\*)|\{[^{}]*:[^{}]*(?:\d{5}|\{)")


def _counted(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        spend(1)
        yield item


def _foresee(name: str, subject: Any, arguments: Iterable[Any]) -> None:
    """Stop a call before it builds what could not be kept."""
    if name in _FORMATTING and isinstance(subject, str):
        allow(MAX_CHARS + 1 if _WIDE_FORMAT.search(subject) else 0)
        allow(
            (subject.count("{") + subject.count("%")) * approx_size(list(arguments), MAX_CHARS) // 8
        )
    elif name in _PADDING:
        sizes = [abs(a) if isinstance(a, int) else approx_size(a, MAX_CHARS) for a in arguments]
        text = str(subject)
        allow(max(sizes, default=0) * (16 + sum(map(text.count, "\n\t,"))))
    elif name in _WEAVING:
        given = list(arguments)
        places = len(subject) if hasattr(subject, "__len__") else 1
        if name == "replace" and given:
            places = str(subject).count(str(given.pop(0)))
        elif name == "join" and isinstance(subject, str) and given and hasattr(given[0], "__len__"):
            given = [" " * len(given[0])]
        allow(places * max((len(str(a)) for a in given if not isinstance(a, int)), default=0))


def _guarded(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    at = int(hasattr(apply, "jinja_pass_arg"))

    @wraps(apply)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        spend(1)
        _foresee(name, arguments[at], [*arguments[at + 1 :], *keywords.values()])
        result = apply(*arguments, **keywords)
        return weighed(list(_counted(result)) if isinstance(result, Iterator) else result)

    return guarded


_FILTERS = {
    name: _guarded(name, cast(Callable[..., Any], apply)) for name, apply in FILTERS.items()
}
_FILTERS |= {"(weighed)": weighed, "(counted)": _counted}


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
            with limited():
                try:
                    context = template.new_context({**shared, **values}, shared=True)
                    return self.concat(template.root_render_func(context))
                except TemplateNotFound as error:
                    raise self._partials.missing(str(error.name)) from error
                except UndefinedError as error:
                    raise InputError(f"{error}. Give it, and declare it as an input.") from error

        return fill

    def _generate(self, source: nodes.Template, *arguments: Any, **keywords: Any) -> str:
        metered = _Metering().visit(source).set_environment(self)
        return super()._generate(metered, *arguments, **keywords)

    def _load_template(self, name: str, shared: Any) -> Any:
        spend(10)
        return super()._load_template(name, shared)

    def concat(self, pieces: Iterable[str]) -> str:
        kept, size = [], 0
        for piece in pieces:
            kept.append(piece)
            size += len(piece)
            if size > MAX_CHARS:
                allow(size)
        spend(size // CHARS_PER_STEP)
        return "".join(kept)

    def call(__self, __context: Context, __obj: Any, *arguments: Any, **keywords: Any) -> Any:
        subject = getattr(getattr(__obj, "__wrapped__", __obj), "__self__", None)
        given = [*arguments, *(v for k, v in keywords.items() if not k.startswith("_"))]
        spend(4)
        name = str(getattr(__obj, "__name__", ""))
        _foresee(name, subject, given)
        result = super().call(__context, __obj, *arguments, **keywords)
        if name in _GROWING:
            allow(approx_size(subject, MAX_CHARS))
        return weighed(result)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            _foresee("format", left, [right])
        elif operator == "**" and isinstance(left, int) and isinstance(right, int):
            allow(MAX_CHARS + 1 if (abs(left).bit_length() - 1) * right > MAX_BITS else 0)
        elif operator == "*":
            for count, repeated in ((left, right), (right, left)):
                if isinstance(count, int) and isinstance(repeated, str | bytes | list | tuple):
                    allow(count * approx_size(repeated, MAX_CHARS))
        return weighed(super().call_binop(context, operator, left, right))
