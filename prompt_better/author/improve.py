"""`improve`: the search for a candidate that mends the regression cases."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

from prompt_better.author.gate import Gate, mistake, open_gate
from prompt_better.author.proposal import Attempt, Proposal
from prompt_better.author.rewriting import Rewriter
from prompt_better.author.teacher import TRIES, open_teachers, with_models
from prompt_better.cases import results_folder
from prompt_better.cases.dataset import prepare_results
from prompt_better.errors import InputError
from prompt_better.files import digest, read_text
from prompt_better.models import context_window
from prompt_better.optimize.entrants import build_entrants, usable_demos
from prompt_better.optimize.problem import Problem
from prompt_better.optimize.session import Candidate
from prompt_better.optimize.window import room_beside
from prompt_better.progress import SILENT, Progress
from prompt_better.render import with_sampling
from prompt_better.settings import OptimizationConfig
from prompt_better.spec.discovery import select_prompt
from prompt_better.writing import write_record

_MEND = "It gets these wrong. Add a general rule that mends them:"
_DEMO_CANDIDATES = 3
_JUDGING = {
    "student",
    "teacher",
    "judge",
    "evaluator",
    "max_demos",
    "ship_cases",
    "student_temp_override",
}


def propose_improvement(
    config: OptimizationConfig, progress: Progress = SILENT, *, tries: int = TRIES
) -> Proposal | None:
    """None if there is nothing to mend. Only `results/` is written to.

    A candidate that passed is kept, so that the one which is applied is the one that was read.
    """
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    config = with_models(config, spec)
    conditions = digest([config.model_dump(mode="json", include=_JUDGING), tries])
    record = results_folder(spec) / "improvement.json"
    with ExitStack() as stack:
        gate = stack.enter_context(open_gate(spec, specs, config, progress))
        proposal = Proposal.about(gate.files, conditions)
        if earlier := _still_valid(record, proposal):
            progress.note(f"Nothing has changed since the candidate in {record} was measured.")
            return earlier
        prepare_results(record.parent)
        if not (broken := gate.broken):
            return None
        rewriter = Rewriter(gate, config, progress, must_mend=True)

        def is_mended() -> bool:
            return any(_merit(attempt) == 1 for attempt in rewriter.attempts)

        if config.teacher:
            run = ["improve", spec.fingerprint, [case.key for case in broken]]
            teacher = stack.enter_context(open_teachers(config, run, progress))(None)
            for number in range(tries):
                mistakes = [mistake(case, gate.before(case)) for case in broken]
                turn = number % len(mistakes)  # Only the first few are shown.
                if not is_mended():
                    rewriter.rewrite(teacher, _MEND, mistakes[turn:] + mistakes[:turn])
        for entrant in [] if is_mended() else _with_demos(gate, config):
            if not is_mended():
                rewriter.attempt(entrant.name, gate.consent.with_source(entrant.spec))
    proposal.attempts = rewriter.attempts
    passed = [number for number, attempt in enumerate(proposal.attempts) if not attempt.problems]
    # A tie goes to the earlier, and wording costs the device less than demos do.
    proposal.chosen = max(passed, key=lambda n: _merit(proposal.attempts[n]), default=None)
    write_record(record, proposal)
    return proposal


def _still_valid(record: Path, fresh: Proposal) -> Proposal | None:
    try:
        earlier = Proposal.model_validate_json(read_text(record))
    except (InputError, ValueError):
        return None
    is_same = all(getattr(earlier, k) == getattr(fresh, k) for k in ("path", "read", "conditions"))
    return earlier if is_same and earlier.status == "passed" else None


def _merit(attempt: Attempt) -> float:
    score = attempt.gate and attempt.gate.regressions
    return score.after if score and not attempt.problems else 0


def _with_demos(gate: Gate, config: OptimizationConfig) -> list[Candidate]:
    spec, cases = gate.spec, gate.teachable
    room = room_beside(with_sampling(spec, config)[0], gate.cases, context_window(config.student))
    problem = Problem(spec, cases, config, gate.consent, room, calls_for_search=0)
    demos = usable_demos(spec, list(problem.demos.values()))
    return build_entrants(problem, spec, demos, _DEMO_CANDIDATES) if demos else []
