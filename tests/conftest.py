import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from prompt_better.cli import main
from tests.support import pets
from tests.support.offline import sitecustomize as offline
from tests.support.scripted import ScriptedModel

pytest_plugins = ["tests.support.marks", "tests.support.browser"]
collect_ignore = ["stored"]

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Project:
    """A user's folder, driven through the command line."""

    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys
        self.models, self._settings = [], {}

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2, ensure_ascii=False)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path):
        return json.loads((self.root / path).read_bytes())

    def prompt(self, spec=pets.SPEC, cases=None, folder="Pets", **changes):
        if cases is not None:
            self.write(f"prompts/{folder}/dataset.jsonl", "\n".join(map(json.dumps, cases)))
        return self.write(f"prompts/{folder}/prompt.json", spec | changes)

    def settings(self, **keys):
        self._settings |= keys
        self.write("prompt-better.json", self._settings)

    def serve(self, script, role="student", **endpoint):
        self.models.append(model := ScriptedModel(script))
        keys = {"base_url": model.url, "model": "m", "max_retries": 0} | endpoint
        self.settings(**{role: keys})
        return model

    def run(self, *arguments):
        self._capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Outcome(ending.value.code, *self._capsys.readouterr())

    def report(self, *arguments, code=0):
        outcome = self.run(*arguments, "--json")
        assert outcome.code == code, outcome.err
        (report,) = outcome.json.values()
        return report

    def render(self, inputs, *arguments):
        return self.run("render", *arguments, "--vars", json.dumps(inputs), "--json").json

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def stay_on_loopback(request, monkeypatch):
    if not request.node.get_closest_marker("real_model"):  # That one is downloaded.
        monkeypatch.setenv(offline.SWITCH, "1")
        monkeypatch.setenv("PYTHONPATH", str(Path(offline.__file__).parent), prepend=os.pathsep)


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith("PROMPT_BETTER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PROMPT_BETTER_CACHE_DIR", str(tmp_path / "cache"))
    # A guide learns the scripted tasks outright, and would hide what the student is asked.
    monkeypatch.setenv("PROMPT_BETTER_GUIDE", "false")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    project = Project(tmp_path / "project", capsys)
    yield project
    for model in project.models:
        model.close()


@pytest.fixture
def web(project):
    """An HTTP client for the web app, which serves the project."""
    from tests.support.web import serving

    with serving() as client:
        yield client
