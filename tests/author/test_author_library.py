"""What a front end builds on: events, a result to keep, promotion as its own step, and stopping."""

from pathlib import Path

import pytest

from prompt_better import author
from prompt_better.errors import InputError
from prompt_better.formats import load_spec
from prompt_better.progress import Progress
from prompt_better.render import Renderer
from prompt_better.scoring.suite import tests_of as read_tests
from prompt_better.settings import load_settings
from tests.support import authors


class Listener(Progress):
    def __init__(self, stop_at=None):
        self.events, self._stop_at = [], stop_at

    def stage(self, event):
        self.events.append(event)
        if event.stage == self._stop_at:
            raise InterruptedError


@pytest.fixture
def teacher(project):
    project.serve(authors.student)
    return project.serve(
        authors.Teacher(update={"instruction": "Dog barks; bird tweets."}), "teacher"
    )


def board(progress=None):
    brief, options = author.Brief(authors.GOAL), author.BoardOptions(tests=3)
    return author.run_board(load_settings(), brief, options, progress or Listener())


def test_each_stage_reports_in_order_with_what_it_made(teacher):
    result = board(listener := Listener())
    done = [event for event in listener.events if event.status == "done"]
    stages = ["requirements", "tests", *["creator"] * 3, "judge", "compiler", *["measure"] * 4]
    assert [event.stage for event in done] == stages
    assert done[0].requirements.outputs[0].enum == ["cat", "dog", "bird"]
    assert done[1].tests == result.tests
    assert sorted(event.draft.passed for event in done[-4:]) == [1, 2, 2, 3]


def test_a_stored_result_saves_the_measured_request_in_any_format(project, teacher):
    result = author.BoardResult.model_validate_json(board().model_dump_json())
    measured = [body["messages"] for body in project.models[0].requests]
    for name in ("a/prompt.json", "b.prompt.toml", "c.yaml"):
        path, _ = author.save_board(result, Path("prompts", name))
        assert Renderer(load_spec(path)).render(result.tests[0].inputs).messages in measured
        assert project.run("test", path).code == 0
    assert len(project.run("list-prompts").json) == 3


@pytest.mark.parametrize("stage", ["tests", "creator", "measure"])
def test_raising_from_a_callback_stops_the_board(project, teacher, stage):
    with pytest.raises(InterruptedError):
        board(Listener(stop_at=stage))
    assert project.models[0].requests == []


@pytest.mark.parametrize("edited", ["prompts/p.yaml", "prompts/p.evals.yaml"])
def test_promotion_refuses_a_file_that_changed_after_it_was_read(project, teacher, edited):
    path, _ = author.save_board(board(), Path("prompts/p.yaml"))
    files = project.files()
    proposal = author.propose_update(load_settings(prompt_name=str(path)), "Be terse.")
    assert (proposal.status, project.files()) == ("passed", files)
    assert "Dog barks; bird tweets." in proposal.candidate.diff

    project.write(edited, Path(edited).read_text() + "# mine\n")
    files = project.files()
    with pytest.raises(InputError, match="has changed on disk since"):
        author.promote(proposal)
    assert project.files() == files


def test_each_of_our_own_prompts_is_valid_and_has_tests(project):
    folder = Path(author.__file__).parents[1] / "prompts"
    rows = project.run("validate", folder, "--json").json
    assert len(rows) == len(list(folder.glob("*.prompt.toml")))
    assert [
        row for row in rows if not (row["valid"] and read_tests(load_spec(Path(row["file"]))))
    ] == []
