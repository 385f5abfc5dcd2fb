"""The Gradle tasks, offline, in a copy of the sample project."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import pets
from tests.support.scripted import ScriptedModel
from tests.support.toolchains import needs

pytestmark = needs("gradle")

CONTRIB = Path(__file__).parents[2] / "contrib" / "gradle"
KOTLIN = "build/generated/promptBetter/kotlin"
SOURCE_TASKS = ("promptBetterGenerateSwift", "promptBetterGenerateKotlin", "promptBetterCheck")
KEYS = ("canary-123", "canary-456")
# Kotlin's own plugin is in no offline cache. This has its id, and its source sets' shape.
STAND_IN = {
    "buildSrc/src/main/resources/META-INF/gradle-plugins/org.jetbrains.kotlin.multiplatform.properties": "implementation-class=StandIn",
    "buildSrc/src/main/java/StandIn.java": """
import org.gradle.api.*;
import org.gradle.api.file.SourceDirectorySet;
import org.gradle.api.tasks.Copy;

public class StandIn implements Plugin<Project> {
    public record SourceSet(String getName, SourceDirectorySet getKotlin) implements Named {}
    public record Kotlin(NamedDomainObjectContainer<SourceSet> getSourceSets) {}

    public void apply(Project project) {
        var sets = project.getObjects().domainObjectContainer(SourceSet.class);
        project.getExtensions().add("kotlin", new Kotlin(sets));
        var common = project.getObjects().sourceDirectorySet("common", "common");
        sets.add(new SourceSet("commonMain", common));
        project.getTasks().register("compileCommon", Copy.class, t -> t.from(common).into("seen"));
    }
}""",
}


@dataclass
class Build:
    log: str

    def states(self, *tasks):
        return [re.search(rf"> Task :{task} ?(.*)", self.log)[1] or "RAN" for task in tasks]


class Sample:
    def __init__(self, folder):
        shutil.copytree(
            CONTRIB, folder / "gradle", ignore=shutil.ignore_patterns(".gradle", "build", "ios")
        )
        self.folder, self.root = folder, folder / "gradle" / "sample"
        self.write("prompts/Pets/prompt.json", json.dumps(pets.SPEC))
        self.write("prompts/Pets/dataset.jsonl", "\n".join(map(json.dumps, pets.cases())))
        self._variables = {k: v for k, v in os.environ.items() if "PROMPT_BETTER_" not in k} | {
            "GRADLE_USER_HOME": str(folder / "home"),
            "PROMPT_BETTER_CACHE_DIR": str(folder / "cache"),
        }
        # The JVM's optimizing compiler costs builds this short more than it saves.
        self.write(
            "../../home/gradle.properties",
            "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -Xmx1g\norg.gradle.daemon.idletimeout=120000",
        )

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def gradle(self, *arguments, code=0, **variables):
        command = ["gradle", "--offline", "--console=plain", "--warning-mode=fail"]
        command += [f"-PpromptBetterPython={sys.executable}", "-PpromptBetterPromptsDir=prompts"]
        done = subprocess.run(
            [*command, *arguments],
            cwd=self.root,
            env=self._variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
            check=False,
        )
        assert done.returncode == code, done.stdout[-4000:]
        return Build(done.stdout)

    def names(self, folder):
        return sorted(path.name for path in (self.root / folder).iterdir())


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    yield (sample := Sample(tmp_path_factory.mktemp("gradle")))
    sample.gradle("--stop")  # Only the daemon of this GRADLE_USER_HOME.


def test_generating_is_incremental_and_removes_only_its_own_files(sample):
    own = sample.write("ios/Generated/Mine.swift", "let mine = 1\n")
    other = sample.write("prompts/Other/prompt.json", json.dumps(pets.SPEC | {"name": "Other"}))
    assert sample.gradle(*SOURCE_TASKS).states(*SOURCE_TASKS) == ["RAN"] * 3
    assert sample.names(KOTLIN) == ["Other.kt", "Pets.kt", "PromptRuntime.kt"]
    assert "package com.example.prompts\n" in (sample.root / KOTLIN / "Pets.kt").read_text()

    sample.write("prompts/Pets/results/report.json", "{}")
    again = sample.gradle(*SOURCE_TASKS)
    assert again.states(*SOURCE_TASKS) == ["UP-TO-DATE"] * 3
    assert "Reusing configuration cache" in again.log

    other.unlink()
    stale = sample.gradle("check", code=1)
    assert re.search(r"Orphaned .*Other.swift", stale.log)
    sample.gradle(*SOURCE_TASKS)
    assert sample.names(own.parent) == ["Mine.swift", "Pets.swift"]
    assert sample.names(KOTLIN) == ["Pets.kt", "PromptRuntime.kt"]


def test_settings_beside_the_prompts_are_an_input(sample):
    sample.gradle(*SOURCE_TASKS)
    sample.write("prompt-better.json", json.dumps({"student": {"context_size": 2048}}))
    assert sample.gradle(*SOURCE_TASKS).states(*SOURCE_TASKS) == ["RAN"] * 3


def test_listing_and_previewing(sample):
    log = sample.gradle("promptBetterList", "promptBetterPreviewSchema").log
    assert '"placeholders"' in log
    assert '"additionalProperties": false' in log


def test_measuring_reaches_the_model_and_no_key_is_kept(sample):
    model = ScriptedModel(pets.needs_demos)
    student = [f"-PpromptBetterStudentBaseUrl={model.url}", "-PpromptBetterStudentModel=m"]
    try:
        given = sample.gradle(
            "promptBetterEvaluate", "--info", *student, f"-PpromptBetterStudentApiKey={KEYS[0]}"
        )
        inherited = sample.gradle(
            *("promptBetterOptimize", "--info", *student, "-PpromptBetterApply=true"),
            PROMPT_BETTER_STUDENT_API_KEY=KEYS[1],
        )
    finally:
        model.close()
    assert {headers["authorization"] for headers in model.headers} == {f"Bearer {k}" for k in KEYS}
    assert "Configuration cache entry discarded" in given.log
    assert "Configuration cache entry stored" in inherited.log
    assert "--auto light --num-threads 1 --apply" in inherited.log
    assert json.loads((sample.root / "prompts/Pets/prompt.json").read_text())["demos"]
    assert "canary" not in given.log + inherited.log
    files = (path for path in sample.folder.rglob("*") if path.is_file())
    assert [path for path in files if b"canary-" in path.read_bytes()] == []


def test_a_missing_python_is_named(sample):
    log = sample.gradle("promptBetterGenerateKotlin", "-PpromptBetterPython=absent", code=1).log
    assert "absent cannot be started. Set pythonCommand" in log


def test_kotlin_joins_the_source_set_and_a_template_replaces_swift(sample):
    for name, text in STAND_IN.items():
        sample.write(name, text)
    sample.write("templates/name.txt.jinja", "{{ spec.name }}")
    (sample.root / "build.gradle.kts").unlink()
    sample.write(
        "build.gradle",
        """plugins { id 'org.jetbrains.kotlin.multiplatform' }
        apply from: '../prompt-better.gradle.kts'
        promptBetter {
            commandPrefix = ['env']
            templateFile = 'templates/name.txt.jinja'
        }""",
    )
    sample.gradle("compileCommon", "promptBetterGenerateSwift")
    assert "expect fun nfc" in (sample.root / "seen/PromptRuntime.kt").read_text()
    assert (sample.root / "src/main/swift/Generated/Pets.txt").read_text() == "Pets"
