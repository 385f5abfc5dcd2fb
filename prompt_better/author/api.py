"""What `prompt_better.author` offers."""

from prompt_better.author.board import (
    BoardEvent,
    BoardOptions,
    BoardResult,
    Draft,
    default_approaches,
    run_board,
)
from prompt_better.author.brief import Attachment, Brief
from prompt_better.author.gate import GateResult, Movement
from prompt_better.author.improve import propose_improvement
from prompt_better.author.proposal import Attempt, AttemptEvent, Proposal, promote
from prompt_better.author.regressions import ProposedCase, Triage, accept_cases, propose_cases
from prompt_better.author.repair import propose_repair
from prompt_better.author.requirements import Requirements
from prompt_better.author.saving import board_files, check_target, save_board, slug
from prompt_better.author.synthesis import Synthesis, synthesize
from prompt_better.author.update import propose_update

__all__ = [
    "Attachment",
    "Attempt",
    "AttemptEvent",
    "BoardEvent",
    "BoardOptions",
    "BoardResult",
    "Brief",
    "Draft",
    "GateResult",
    "Movement",
    "Proposal",
    "ProposedCase",
    "Requirements",
    "Synthesis",
    "Triage",
    "accept_cases",
    "board_files",
    "check_target",
    "default_approaches",
    "promote",
    "propose_cases",
    "propose_improvement",
    "propose_repair",
    "propose_update",
    "run_board",
    "save_board",
    "slug",
    "synthesize",
]
