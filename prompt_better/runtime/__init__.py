"""Running a prompt: programs, reading a reply, our own prompts, and hooks."""

from prompt_better.runtime.program import (
    Answer,
    Outcome,
    Program,
    PromptProgram,
    Trace,
    ask,
    program_of,
    read_answer,
)

__all__ = [
    "Answer",
    "Outcome",
    "Program",
    "PromptProgram",
    "Trace",
    "ask",
    "program_of",
    "read_answer",
]
