import json
from contextlib import nullcontext
from itertools import count

import pytest

from benchmarks.optimizers import ours, peers
from benchmarks.optimizers.__main__ import main
from benchmarks.optimizers.contender import Arena
from benchmarks.optimizers.proxy import metered
from benchmarks.optimizers.results import STUDENT, read_results
from benchmarks.optimizers.server import Server, Upstream
from benchmarks.optimizers.task import Task, score
from tests.support import pets
from tests.support.scripted import Raw, completion, teacher_saying


def test_the_metric():
    reference = {"a": "Paris", "b": None, "c": ["x", "y"], "d": 1}
    assert score(reference, {"a": "paris", "b": "null", "c": ["X"], "d": True}) == (1 + 2 / 3) / 4
    assert score(reference, None) == 0


@pytest.mark.parametrize("contender", [ours.optimized, peers.labeled_few_shot, peers.miprov2])
def test_a_contender_is_metered_and_resumes_for_free(project, tmp_path, contender):
    def student(body):
        assert "label" in body["response_format"]["json_schema"]["schema"]["properties"]
        usage = {
            "prompt_tokens": 10,
            "total_tokens": 12,
            "prompt_tokens_details": {"cached_tokens": 7},
        }
        return Raw(completion(json.dumps(pets.needs_demos(body))).body | {"usage": usage})

    project.write("pets/prompt.json", pets.SPEC)
    project.write("pets/train.jsonl", "\n".join(map(json.dumps, pets.cases(24))))
    project.write("pets/test.jsonl", "\n".join(map(json.dumps, pets.cases(30)[24:])))
    model, teacher = project.serve(student), project.serve(teacher_saying("Think."), "teacher")
    upstream = Upstream(model.url.removesuffix("/v1"), "key", count().__next__)

    def compete():
        with metered(upstream, tmp_path / "tape") as meter:
            winner = contender(
                Arena(Task(project.root / "pets"), 0, meter.url, teacher.url, tmp_path)
            )
            return winner.answer_test_cases(), meter.take()

    answers, cost = compete()
    calls = len(model.requests)

    assert answers == [case["reference_output"] for case in pets.cases(30)[24:]]
    assert (cost.calls, cost.computed_tokens, cost.seconds) == (calls, 5 * calls, calls)
    assert cost.longest_call == 12
    assert (compete(), len(model.requests)) == ((answers, cost), calls)


def test_a_greater_effort_replays_a_lesser_ones_calls_and_still_pays_for_them(
    project, tmp_path, monkeypatch
):
    project.write("tasks/pets/prompt.json", pets.SPEC)
    project.write("tasks/pets/train.jsonl", "\n".join(map(json.dumps, pets.cases(24))))
    project.write("tasks/pets/test.jsonl", "\n".join(map(json.dumps, pets.cases(30)[24:])))
    student, teacher = project.serve(pets.needs_demos), project.serve(teacher_saying("Think."))

    def serving(_, name):
        url = (student if name == STUDENT else teacher).url.removesuffix("/v1")
        return nullcontext(Upstream(url, "key", count().__next__))

    monkeypatch.setattr(Server, "serving", serving)
    main(project.root / "tasks", ["ours", "ours-medium"], results=tmp_path / "results")
    light, medium = read_results(tmp_path / "results")

    assert medium.search.seconds == medium.search.calls > light.search.calls
    assert len(student.requests) < medium.search.calls + medium.test.calls + light.search.calls
    assert light.scores == medium.scores == [1] * 6
