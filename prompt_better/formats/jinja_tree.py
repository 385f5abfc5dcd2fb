"""The part of Jinja that becomes the common tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import nodes

from prompt_better.errors import InputError, error_context
from prompt_better.formats.partials import Partials
from prompt_better.formats.survey import literal_target, parser
from prompt_better.spec.tree import Node

# Each filter, with the operation that it is and the values of the arguments that are left out.
_FILTERS: dict[str, tuple[str, list[Any]]] = {
    **{name: (name, []) for name in ("upper", "lower", "trim", "length", "first", "last")},
    "count": ("length", []),
    "string": ("concat", []),
    "join": ("join", [""]),
    "default": ("default", ["", False]),
    "d": ("default", ["", False]),
}
_COMPARISONS = {"eq", "ne", "lt", "lteq", "gt", "gteq", "in", "notin"}
_PAIRS = {nodes.And: "and", nodes.Or: "or", nodes.Add: "add", nodes.Sub: "subtract"}
_OF_A_LOOP = {"index", "index0", "first", "last", "length"}


def jinja_block(template: str, partials: Partials) -> list[Node]:
    return _Compiler(template, partials).block(parser().parse(template).body)


class _Compiler:
    def __init__(self, template: str, partials: Partials) -> None:
        self._lines, self._partials = template.split("\n"), partials

    def block(self, body: Iterable[nodes.Node]) -> list[Node]:
        return [statement for node in body for statement in self._statements(node)]

    def _statements(self, node: nodes.Node) -> Iterator[Node]:
        match node:
            case nodes.Output():
                for piece in node.nodes:
                    is_text = isinstance(piece, nodes.TemplateData)
                    yield ["text", piece.as_const()] if is_text else ["print", self._value(piece)]
            case nodes.If():
                otherwise = self.block(node.else_)
                for branch in reversed([node, *node.elif_]):
                    test, then = self._value(branch.test), self.block(branch.body)
                    otherwise = [["if", test, then, otherwise]]
                yield from otherwise
            case nodes.For(test=None, recursive=False):
                names, items = self._names(node.target), self._value(node.iter)
                yield ["for", names, items, self.block(node.body), self.block(node.else_)]
            case nodes.Assign(target=nodes.Name(name=name)):
                yield ["set", name, self._value(node.node)]
            case nodes.Include(template=nodes.Const(), with_context=True):
                if file := literal_target(node, self._partials):
                    with error_context(f"in {file}"):
                        yield [
                            "scope",
                            jinja_block(self._partials.find(file) or "", self._partials),
                        ]
            case _:
                raise self._refusal(node, "this tag")

    def _names(self, target: nodes.Node) -> list[str]:
        is_unpacked = isinstance(target, nodes.Tuple) and len(target.items) > 1
        parts = list(target.iter_child_nodes()) if is_unpacked else [target]
        names = [part.name for part in parts if isinstance(part, nodes.Name)]
        if len(names) < len(parts):
            raise self._refusal(target, "this unpacking")
        return names

    def _value(self, node: nodes.Node) -> Node:
        match node:
            case nodes.Const() | nodes.Neg(node=nodes.Const()):
                return [
                    "const",
                    -node.node.as_const() if isinstance(node, nodes.Neg) else node.value,
                ]
            case nodes.Name(name=name) if name not in parser().globals:
                return ["name", name]
            case nodes.Getattr(node=nodes.Name(name="loop"), attr=key) if key not in _OF_A_LOOP:
                raise self._refusal(node, f"loop.{key}")
            case nodes.Getitem(node=nodes.Name(name="loop")):
                raise self._refusal(node, "this use of loop")
            case nodes.Getattr(attr=key) if not hasattr(dict, key):  # Jinja prefers the method.
                return ["get", self._value(node.node), ["const", key]]
            case nodes.Getitem():
                return self._operation("get", node.node, node.arg)
            case nodes.Call(node=nodes.Getattr(attr="items", node=mapping), args=[], kwargs=[]):
                return self._operation("items", mapping)
            case nodes.List():
                return self._operation("list", *node.items)
            case nodes.Concat():
                return self._operation("concat", *node.nodes)
            case nodes.Not():
                return self._operation("not", node.node)
            case nodes.BinExpr() if type(node) in _PAIRS:
                return self._operation(_PAIRS[type(node)], node.left, node.right)
            case nodes.CondExpr():
                return self._operation("if", node.test, node.expr1, node.expr2 or nodes.Const(""))
            case nodes.Compare(ops=[operand]) if operand.op in _COMPARISONS:
                return self._operation(operand.op, node.expr, operand.expr)
            case nodes.Test(name="defined" | "undefined" | "none", args=[]):
                return self._operation(f"is {node.name}", node.node)
            case nodes.Filter():
                return self._filter(node)
        raise self._refusal(node, "this expression")

    def _filter(self, node: nodes.Filter) -> Node:
        operation, usual = _FILTERS.get(node.name, ("", []))
        is_plain = not (node.kwargs or node.dyn_args or node.dyn_kwargs)
        # Jinja leaves an `if` with no `else` undefined, where the tree has an empty text.
        is_plain &= not (isinstance(node.node, nodes.CondExpr) and node.node.expr2 is None)
        if not (operation and is_plain and node.node) or len(node.args) > len(usual):
            raise self._refusal(node, f"this use of the filter {node.name}")
        omitted = map(nodes.Const, usual[len(node.args) :])
        return self._operation(operation, node.node, *node.args, *omitted)

    def _operation(self, name: str, *operands: nodes.Node) -> Node:
        return [name, *map(self._value, operands)]

    def _refusal(self, node: nodes.Node, what: str) -> InputError:
        line = self._lines[min(node.lineno, len(self._lines)) - 1].strip()
        return InputError(
            f"line {node.lineno}, {line!r:.80}: generated code cannot follow {what}. "
            "Work it out in the app, and pass it as an input."
        )
