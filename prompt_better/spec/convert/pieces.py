"""What the three template languages share: text, and slots for inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prompt_better.errors import InputError, placed
from prompt_better.spec.dialects.filters import TAG
from prompt_better.spec.dialects.jinja import JinjaDialect
from prompt_better.spec.model import PromptSpec
from prompt_better.spec.paths import Format
from prompt_better.spec.template import Template, label


class Slot(NamedTuple):
    name: str
    style: str
    """A filter of the TOML format: `str`, `repr`, `json` or `csv`."""
    heading: str = ""
    """What precedes an input that `prompt.json` appends, and only if it has a value."""


Pieces = list[str | Slot]
_JINJA_FILTERS = {"json": " | tojson", "csv": " | join(', ')", "repr": " | pprint"}


def messages_of(spec: PromptSpec) -> list[tuple[str, Pieces]]:
    if isinstance(spec.template, Template):
        return _of_template(spec, spec.template)
    dialogue, messages = spec.template, []
    for index, (role, text) in enumerate(dialogue.turns):
        with placed(dialogue.describe(index)):
            if isinstance(dialogue.dialect, JinjaDialect):
                messages.append((role, list(_of_jinja(text, dialogue.dialect))))
            else:
                messages.append((role, _of_filters(spec, text)))
    return messages


def spelled(pieces: Sequence[str | Slot], target: Format, optional: set[str]) -> str:
    if target == "yaml":
        text = "".join(_in_jinja(piece, optional) for piece in pieces)
        return text + "\n" * text.endswith("\n")  # Jinja removes one.
    return "".join(
        piece
        if isinstance(piece, str)
        else f"{piece.heading}{{{{{piece.name}"
        + (f" | {piece.style}" if target == "toml" and piece.style != "str" else "")
        + "}}"
        for piece in pieces
    )


def _in_jinja(piece: str | Slot, optional: set[str]) -> str:
    if isinstance(piece, str):
        return re.sub(r"\{(?=[{%#]|\Z)", '{{ "{" }}', piece)
    tag = f"{{{{ {piece.name}{_JINJA_FILTERS.get(piece.style, '')} }}}}"
    if piece.name not in optional:
        return piece.heading + tag
    return f"{{%+ if {piece.name} is not none +%}}{piece.heading}{tag}{{%+ endif +%}}"


def _of_template(spec: PromptSpec, template: Template) -> list[tuple[str, Pieces]]:
    is_text = {f.name: f.type in ("string", "date", "datetime", "integer") for f in spec.inputs}
    styles = {name: "str" if is_plain else "json" for name, is_plain in is_text.items()}
    user: Pieces = [Slot(p, styles[p]) if at % 2 else p for at, p in enumerate(template.pieces)]
    in_system = spec.layout.instructions == "system" and bool(spec.inputs)
    if not in_system:
        user.insert(0, template.fixed + template.gap)
    for name in sorted(styles.keys() - set(template.placeholders)):
        user.append(Slot(name, styles[name], "\n\n" * any(user) + f"{label(name)}:\n"))
    system: list[tuple[str, Pieces]] = [("system", [template.fixed])]
    return [*(system if in_system and template.fixed else []), ("user", user)]


def _of_filters(spec: PromptSpec, text: str) -> Pieces:
    usual = {
        field.name: "csv" if field.is_array else "json" if field.type == "object" else "str"
        for field in spec.inputs
    }
    parts = TAG.split(text)
    pieces: Pieces = [parts[0]]
    for name, style, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        pieces += [Slot(name, style or usual[name]), after]
    return pieces


def _of_jinja(text: str, dialect: JinjaDialect) -> Iterator[str | Slot]:
    from jinja2 import nodes

    from prompt_better.spec.dialects.survey import literal_target, parser

    for statement in parser().parse(text).body:
        for node in statement.nodes if isinstance(statement, nodes.Output) else [statement]:
            if isinstance(node, nodes.TemplateData | nodes.Const):
                yield str(node.as_const())
            elif isinstance(node, nodes.Name):
                yield Slot(node.name, "str")
            elif isinstance(node, nodes.Include) and (
                name := literal_target(node, dialect.partials)
            ):
                with placed(f"in {name}"):
                    yield from _of_jinja(dialect.dependencies[name], dialect)
            else:
                line = text.split("\n")[node.lineno - 1].strip()
                raise InputError(
                    f"line {node.lineno}, {line!r:.80}: only YAML can hold more than text, "
                    "{{ name }} and includes. Work this out in the app, and pass it as an input."
                )
