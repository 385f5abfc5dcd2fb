"""Files as people save them, and files past the limits."""

import csv
import io
import json
import resource
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompt_better.cases import load_cases
from prompt_better.errors import InputError
from prompt_better.models import Reply
from prompt_better.runtime import read_answer
from prompt_better.spec import PromptSpec
from tests.support import pets


def spec_of(kind):
    return PromptSpec.model_validate(
        pets.SPEC | {"outputs": [{"name": "v", "desc": "", "type": kind}]}
    )


def column(folder, kind, cells, separator=";", line_end="\n", texts=None):
    stream = io.StringIO()
    rows = zip(texts or map(str, range(len(cells))), cells, strict=True)
    csv.writer(stream, delimiter=separator, lineterminator=line_end).writerows(
        [("text", "v"), *rows]
    )
    (folder / "c.csv").write_bytes(stream.getvalue().encode())
    return load_cases(spec_of(kind), dataset=folder / "c.csv")


def values(*arguments, **options):
    return [case.reference_output["v"] for case in column(*arguments, **options)]


JULY, FEBRUARY = "2026-07-24", "2026-02-01"


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("number", ["3,25", "1.234", "1.234,5", "−0,125"], [3.25, 1234, 1234.5, -0.125]),
        ("number", ["3.25", "1,234", "1 234.5", "１２"], [3.25, 1234, 1234.5, 12]),
        ("integer", ["1,000"], None),
        ("integer", ["1,234", "12'000"], [1234, 12000]),
        ("boolean", ["WAHR", " no", "Y", "Faux"], [True, False, True, False]),
        ("date", ["24/07/2026", "01/02/2026"], [JULY, FEBRUARY]),
        ("date", ["7/24/2026", "2/1/2026"], [JULY, FEBRUARY]),
        (
            "date",
            ["01.02.2026", "2026/02/01", "24 July 2026", "Feb 1, 2026"],
            [FEBRUARY, FEBRUARY, JULY, FEBRUARY],
        ),
        ("datetime", ["24.07.2026 9:30 pm"], [f"{JULY}T21:30:00"]),
        ("number", ["1,234"], None),
        ("number", ["1.234"], None),
        ("number", ["1,2,3"], None),
        ("date", ["01/02/2026"], None),
        ("date", ["24/07/2026", "7/24/2026", "1/2/2026"], None),
        ("date", ["July 2026"], None),
        ("date", ["1/2/26"], None),
        ("datetime", ["24 July 2026 9:30 EST"], None),
    ],
)
def test_a_column_is_read_as_meant_or_not_at_all(tmp_path, kind, cells, expected):
    if expected is None:
        with pytest.raises(InputError, match=r"c\.csv, line \d"):
            values(tmp_path, kind, cells)
    else:
        assert values(tmp_path, kind, cells) == expected


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,"]),
)
def test_amounts_survive_any_locale(tmp_path, cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert values(tmp_path, "number", cells) == [cent / 100 for cent in cents]


TEXTS = st.text(st.sampled_from('ab,;|\t"\n é猫\u2028')).map(lambda text: f"x{text}x")


@given(
    st.lists(TEXTS, min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_text_survives_a_table(tmp_path, texts, separator, line_end):
    saved = [text.replace("\n", line_end) for text in texts]
    cases = column(tmp_path, "string", ["v"] * len(texts), separator, line_end, saved)
    assert [case.inputs["text"] for case in cases] == texts


@given(
    st.binary(max_size=60) | st.text('text,v\n"{}[]:1').map(str.encode),
    st.sampled_from(["c.csv", "c.jsonl", "c.json"]),
)
def test_any_bytes_give_cases_or_a_message(tmp_path, content, name):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        load_cases(spec_of("date"), dataset=tmp_path / name)


WRAPPERS = ["{}", " {}\n", "```json\n{}\n```", '<think>{{"v": "no"}}</think>\n{}']


@given(st.text() | st.sampled_from(["```", "</think>"]), st.sampled_from(WRAPPERS), st.data())
def test_a_reply_is_read_whole_or_not_at_all(value, wrapper, data):
    spec, document = spec_of("string"), json.dumps({"v": value})
    cut = document[: data.draw(st.integers(0, len(document) - 1))]
    assert read_answer(spec, Reply(ending="stop", text=wrapper.format(document))).output == {
        "v": value
    }
    assert read_answer(spec, Reply(ending="stop", text=wrapper.format(cut))).outcome == "invalid"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "Heard, Kind\nIt barks, DOG"),
        ("c.jsonl", '{"heard": "It barks", "kind": "dog"}\r'),
    ],
)
def test_columns_can_be_mapped(project, name, content):
    project.prompt()
    project.write(name, content)
    project.serve(pets.truth)
    mapping = ("--column", "text=heard", "--column", "label=kind")

    assert "--column text=COLUMN" in project.run("evaluate", "--dataset", name).err
    assert project.report("evaluate", "--dataset", name, *mapping)["accuracy"] == 1


@pytest.mark.parametrize(
    "source", ["c.parquet", "saved", "saved/data-00000-of-00001.arrow", "hf:./repository"]
)
def test_parquet_arrow_and_datasets_with_class_labels(project, source, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(project.root / "hf"))
    datasets = pytest.importorskip("datasets", reason="needs the datasets extra")
    features = datasets.Features(
        heard=datasets.Value("string"), label=datasets.ClassLabel(names=["cat", "dog"])
    )
    table = datasets.Dataset.from_dict(
        {"heard": ["It barks", "It purrs"], "label": [1, 0]}, features
    )
    table.to_parquet("c.parquet")
    table.to_parquet("repository/train.parquet")
    table.save_to_disk("saved")
    project.prompt()
    project.serve(pets.truth)

    report = project.report("evaluate", "--dataset", source, "--column", "text=heard")

    assert (report["count"], report["accuracy"]) == (2, 1)
    project.write("broken.parquet", "no")
    assert (
        "broken.parquet: cannot be read"
        in project.run("evaluate", "--dataset", "broken.parquet").err
    )


def test_duplicates_and_conflicts_are_reported(project):
    dog, cat, _ = cases = pets.cases(3)
    project.prompt(
        cases=[
            *cases,
            dog | {"id": "twin"},
            cat | {"id": "rival", "reference_output": {"label": "dog"}},
        ]
    )
    project.serve(pets.truth)

    duplicates, conflicts = project.report("evaluate")["notes"]

    assert "c0 and twin" in duplicates
    assert "c1 and rival" in conflicts


def test_prompts_and_settings_as_windows_saves_them(project):
    project.prompt(config={})
    clean = project.render({"text": "x"}, "--student-temperature", 0.5)
    settings = {"auto_mode": "Light ", "cache": "Yes", "student": {"temperature": "0,5"}}
    for path, content in (
        ("prompts/Pets/prompt.json", pets.SPEC | {"config": {}}),
        ("prompt-better.json", settings),
    ):
        project.write(path, "\ufeff" + json.dumps(content, indent="\t").replace("\n", "\r\n"))
    assert project.render({"text": "x"}) == clean


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        ("prompts/Pets/prompt.json", 10 << 30, "limit of 32 MB"),
        ("prompt-better.json", '{"a":' * 500 + "1" + "}" * 500, "limit is 64 levels"),
        ("prompts/Pets/dataset.jsonl", 10 << 30, "limit of 256 MB"),
        ("prompts/Pets/dataset.jsonl", "{}\n" * 3_000_000, "limit of 250,000"),
    ],
    ids=["large prompt", "deep settings", "large dataset", "many cases"],
)
def test_past_a_limit_the_refusal_needs_little_memory_or_time(project, path, content, words):
    project.prompt(cases=pets.cases(3))
    project.serve(pets.truth)
    if isinstance(content, int):
        with project.write(path, "").open("wb") as sparse:
            sparse.truncate(content)
    else:
        project.write(path, content)

    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (700 << 20, 700 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "prompt_better.cli", "evaluate"]
    finished = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped)

    assert finished.returncode == 1
    assert words in finished.stderr


def test_printing_cannot_crash_in_a_narrow_locale(project, monkeypatch):
    project.prompt()
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [
        sys.executable,
        "-m",
        "prompt_better.cli",
        "render",
        "--vars",
        json.dumps({"text": "Á → 猫"}),
    ]
    assert "Á → 猫" in subprocess.run(command, capture_output=True, check=True).stdout.decode()
