import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from tests.support import pets

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_does_the_main_job_outside_the_checkout(project, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (built,) = tmp_path.glob("*.whl")
    with ZipFile(built) as wheel:
        wheel.extractall(site := tmp_path / "site")
        held = {name.rpartition("share/prompt-better/")[2] for name in wheel.namelist()}
    files = [*ROOT.glob("prompt_better/**/*.*"), *ROOT.glob("schemas/*")]
    assert held >= {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"}

    project.prompt(cases=pets.cases())
    project.serve(pets.needs_demos)

    def python(*arguments):
        variables = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], env=variables, text=True)

    assert str(site) in python("-c", "import prompt_better; print(prompt_better.__file__)")
    report = json.loads(python("-m", "prompt_better.cli", "optimize", "--apply", "--json"))["Pets"]
    assert (report["verdict"], report["applied"]) == ("improved", True)
    generate = ["generate", "--target", "App", "--language", "swift"]
    python("-m", "prompt_better.cli", *generate)
    assert "struct Pets" in Path("App/Pets.swift").read_text(encoding="utf-8")
