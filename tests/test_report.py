from prompt_better.report.comparison import compare_runs
from prompt_better.report.history import list_runs, load_run
from tests import pets


def test_two_stored_runs_compare(project):
    project.prompt(cases=pets.cases(12))
    model = project.serve(pets.truth)
    project.report("evaluate")
    model.script = pets.needs_demos
    project.report("evaluate")
    results = project.root / "prompts/Pets/results"
    after, before = (load_run(results, run.id) for run in list_runs(results))
    assert compare_runs(before, after).summary.verdict == "regressed"
