"""`update`."""

from __future__ import annotations

from prompt_better.author.gate import open_gate
from prompt_better.author.proposal import Proposal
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
        proposal, rewriter = Proposal.about(gate.files), Rewriter(gate, config, progress)
        for number in range(tries):
            if not rewriter.rewrite(connect(None), feedback.strip(), is_users=True).problems:
                proposal.chosen = number
                break
        proposal.attempts = rewriter.attempts
    return proposal
