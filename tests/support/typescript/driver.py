"""The generated corpus, compiled once under the strictest settings and run by Node."""

import json
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from prompt_better.spec.fields import FreeFormField
from tests.support import parity
from tests.support.toolchains import converse, output_of


@cache
def _built():
    kept = TemporaryDirectory()
    folder = Path(kept.name)
    shutil.copytree(Path(__file__).parent, folder, dirs_exist_ok=True)
    *names, _ = (path.stem for path in parity.generate_into(folder, language="typescript"))
    lines = [f'import {{ {name} }} from "./Generated/{name}.js";' for name in names]
    lines.append(f"export const prompts: unknown[] = [{', '.join(names)}];")
    (folder / "app.ts").write_text("\n".join(lines), encoding="utf-8")
    (folder / "package.json").write_text('{"type": "module"}')
    output_of("tsc", "--project", folder)
    return kept


def _with_floats(command):
    """Where no type is declared, only `Float` tells 3.0 from 3."""
    typed = {
        f.name for f in parity.specs()[command["prompt"]].inputs if not isinstance(f, FreeFormField)
    }
    inputs = {
        name: value if name in typed else json.loads(json.dumps(value), parse_float=_marked)
        for name, value in command["inputs"].items()
    }
    return command | {"inputs": inputs}


def _marked(text):
    return {"$float": float(text)} if float(text).is_integer() else float(text)


def run(*commands):
    return converse(["node", Path(_built().name) / "driver.mjs"], map(_with_floats, commands))
