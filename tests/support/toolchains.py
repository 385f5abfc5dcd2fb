"""Compilers and build tools that only some machines have."""

import json
import subprocess

import pytest

needs = pytest.mark.needs


def output_of(*command, **options):
    arguments = list(map(str, command))
    done = subprocess.run(arguments, capture_output=True, timeout=900, check=False, **options)
    assert done.returncode == 0, (done.stderr + done.stdout).decode(errors="replace")[:6000]
    return done.stdout


def converse(program, commands):
    """Gives a driver one line of JSON for each command, and reads one back."""
    lines = "".join(json.dumps(command) + "\n" for command in commands)
    answers = output_of(*program, input=lines.encode()).splitlines()
    return [json.loads(line, parse_int=_number) for line in answers]


def _number(digits):
    """JavaScript writes a large float with no exponent."""
    return int(digits) if abs(int(digits)) < 2**53 else float(digits)
