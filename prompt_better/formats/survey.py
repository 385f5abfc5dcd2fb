"""Reading a Jinja template without running it: its inputs, its includes and its faults."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from jinja2 import Environment, TemplateSyntaxError, meta, nodes

from prompt_better.errors import TemplateError
from prompt_better.formats.partials import DEEPEST, Partials
from prompt_better.formats.sandbox import Sandbox

_REFERENCES = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)
_MAY_REFER = re.compile("include|import|extends")


@cache
def parser() -> Environment:
    return Sandbox(Partials(None))


def survey(
    template: str, partials: Partials, dependencies: dict[str, str], depth: int = 0
) -> frozenset[str]:
    """The inputs that it uses, through its partials too. Their texts go into `dependencies`."""
    try:
        tree = parser().parse(template)
        names = meta.find_undeclared_variables(tree)
    except TemplateSyntaxError as error:
        raise TemplateError(f"line {error.lineno}: {error.message}".rstrip(".") + ".") from error
    except RecursionError as error:
        raise TemplateError("line 1: it is nested too deeply.") from error
    included: set[str] = set()
    seen: set[str] = set()
    for reference in tree.find_all(_REFERENCES) if _MAY_REFER.search(template) else ():
        with _at(f"line {reference.lineno}: "):
            name = literal_target(reference, partials)
            if name is None or name in seen:
                continue
            if depth == DEEPEST:
                raise TemplateError(f"includes go more than {DEEPEST} deep. Do they form a loop?")
        seen.add(name)
        text = dependencies[name] = partials.find(name) or ""
        with _at("" if depth else f"line {reference.lineno}: in {name}, "):
            included |= survey(text, partials, dependencies, depth + 1)
    if included:  # A partial also sees the loop variables and assignments around it.
        included -= {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        included -= {"loop", *(macro.name for macro in tree.find_all(nodes.Macro))}
    return frozenset(names | included)


def literal_target(reference: nodes.Node, partials: Partials) -> str | None:
    """The file that is meant, unless it is chosen at run time or is allowed to be absent."""
    target = reference.template  # type: ignore[attr-defined]
    options = target.items if isinstance(target, nodes.List | nodes.Tuple) else [target]
    if not options or not all(isinstance(option, nodes.Const) for option in options):
        return None
    names = [str(option.as_const()) for option in options]
    found = next((name for name in names if partials.find(name) is not None), None)
    if found is None and not getattr(reference, "ignore_missing", False):
        raise partials.missing(names[0])
    return found


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except TemplateError as error:
        raise TemplateError(f"{place}{error}", error.rule) from error
