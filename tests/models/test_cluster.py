import json
import os
import secrets
import shutil
import subprocess
import sys

import pytest

from prompt_better.models.embedded import find_gguf
from prompt_better.progress import SILENT
from tests.support import pets

# Its own network and process namespaces keep Ray on loopback, and end all of Ray with the test.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--mount-proc",
    "--kill-child",
]
INSIDE = """
import fcntl, socket, struct, subprocess, sys

fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 0x41))  # Loopback up.
start = "start --head --node-ip-address 127.0.0.1 --port 6379 --num-cpus 2 --disable-usage-stats"
options = "--include-dashboard false --object-store-memory 80000000"
subprocess.run([sys.executable, "-m", "ray.scripts.scripts", *start.split(), *options.split()], stdout=2, check=True)
sys.exit(subprocess.run([sys.executable, "-m", "prompt_better.cli", *sys.argv[1:]]).returncode)
"""


@pytest.mark.real_model
def test_the_embedded_model_as_ray_actors(project):
    pytest.importorskip("ray", reason="needs the ray extra")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs Linux namespaces")
    gguf = find_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", SILENT)
    project.prompt(cases=pets.cases(4))
    project.settings(student={"model": f"local:{gguf}", "cpu_threads": 1})

    command = [
        *ISOLATED,
        sys.executable,
        "-c",
        INSIDE,
        "evaluate",
        "--ray",
        "127.0.0.1:6379",
        "--json",
    ]
    variables = os.environ | {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Or it looks for a route to the internet.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    finished = subprocess.run(command, capture_output=True, env=variables, timeout=600)

    assert finished.returncode == 0, finished.stderr.decode()
    on_ray = json.loads(finished.stdout)["Pets"]
    here = project.report("evaluate", "--no-cache")
    assert on_ray["outcomes"] == {"answered": 4}
    assert on_ray["confusion"] == here["confusion"]
