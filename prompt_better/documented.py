"""The base of models whose fields are described in a published JSON Schema."""

from __future__ import annotations

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict


def _describe(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Like `use_attribute_docstrings`, which would read the source each time a command starts."""
    for owner in model.__mro__[: model.__mro__.index(Documented)]:
        for pair in pairwise(_class_bodies(owner.__module__).get(owner.__name__, ())):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    described = schema["properties"].get(model.model_fields[name].alias or name, {})
                    described.setdefault("description", inspect.cleandoc(text))


@cache
def _class_bodies(module: str) -> dict[str, list[ast.stmt]]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node.body for node in tree.body if isinstance(node, ast.ClassDef)}


class Documented(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False, json_schema_extra=_describe)
