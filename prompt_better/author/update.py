"""`update`."""

from __future__ import annotations

from prompt_better.author.gate import open_gate
from prompt_better.author.proposal import Proposal, hashes
from prompt_better.author.rewriting import Rewriter
from prompt_better.author.teacher import TRIES, open_teachers, with_models
from prompt_better.errors import InputError
from prompt_better.progress import SILENT, Progress
from prompt_better.settings import OptimizationConfig
from prompt_better.spec.discovery import select_prompt

LONGEST_FEEDBACK = 6000


def propose_update(
    config: OptimizationConfig,
    feedback: str,
    progress: Progress = SILENT,
    *,
    tries: int = TRIES,
    model: str | None = None,
) -> Proposal:
    """A rewrite of the prompt that `config` names. `model` stands in for the teacher."""
    if not 0 < len(feedback.strip()) <= LONGEST_FEEDBACK:
        raise InputError(f"Say what should change, in at most {LONGEST_FEEDBACK:,} characters.")
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    config = with_models(config, spec, model)
    with (
        open_teachers(config, ["update", spec.fingerprint, feedback], progress) as connect,
        open_gate(spec, specs, config, progress) as gate,
    ):
        files = gate.files
        proposal = Proposal(path=files[0].absolute(), attempts=[], read=hashes(files))
        rewriter = Rewriter(connect(None), gate, config, progress)
        for number in range(tries):
            if not rewriter.rewrite(feedback.strip(), users_words=feedback).problems:
                proposal.chosen = number
                break
        proposal.attempts = rewriter.attempts
    return proposal
