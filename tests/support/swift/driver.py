"""The generated examples and corpus, compiled into one program that tests send commands to."""

import base64
import json
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from prompt_better.codegen import LANGUAGES
from prompt_better.codegen.types import name_types
from tests.support.parity import generate_into, specs
from tests.support.swift import toolchain

CHAT = {"method": "POST", "path": "/v1/chat/completions"}


def _glue():
    """Initializers from JSON for the input types, and a way to call each prompt by its number."""
    swift = LANGUAGES["swift"]
    spell, literal = swift.filters["swift_identifier"], swift.filters["swift_string"]
    lines, cases = ["import AIPromptCore"], []
    for index, types in enumerate(name_types(specs(), swift)):
        cases.append(f"case {index}: try await drive({types.name}.self, command)")
        lines += [f"extension {choice.name}: FromJSON {{}}" for choice in types.inputs.choices]
        for record in types.inputs.records:
            body = "; ".join(
                f"self.{spell(m.name)} = .init(json: json[{literal(m.field.name)}])"
                for m in record.members
            )
            lines.append(
                f"extension {record.name}: FromJSON {{ init(json: PromptJSON) {{ {body} }} }}"
            )
    head = "func drivePrompt(_ index: Int, _ command: PromptJSON) async throws -> PromptJSON {"
    return "\n".join([*lines, head, "switch index {", *cases, "default: .null", "}}"])


@cache
def _program():
    with TemporaryDirectory() as name:
        (glue := Path(name) / "Glue.swift").write_text(_glue(), encoding="utf-8")
        files = [*generate_into(Path(name)), glue, *toolchain.sources(toolchain.HERE / "Driver")]
        return toolchain.program("Driver", files, toolchain.STRICT, *toolchain.bridge().flags)


def run(*commands):
    """For each command: its `result` or `error`, and the `calls` that reached the model."""
    lines = "".join(json.dumps(command) + "\n" for command in commands)
    done = subprocess.run(
        [_program()], input=lines.encode(), capture_output=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")[:3000]
    return [json.loads(line) for line in done.stdout.splitlines()]


def to_bridge(*bodies, **keys):
    """A command that sends these bodies to one bridge at once."""
    raw = (body if isinstance(body, bytes) else json.dumps(body).encode() for body in bodies)
    return CHAT | {"bodies": [base64.b64encode(body).decode() for body in raw]} | keys
