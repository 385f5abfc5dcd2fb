"""The names of prompt-better 0.1.2 for cases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from prompt_better.author.golden import generate_golden_truth
from prompt_better.cases import Case, HistoryMessageSpec, split_cases
from prompt_better.cases.case import resolve_history
from prompt_better.cases.dataset import load_examples
from prompt_better.scoring.fields import normalize_text, token_f1
from prompt_better.spec import PromptSpec

__all__ = [
    "HistoryMessageSpec",
    "PromptExample",
    "examples_for_prompt",
    "flatten_history",
    "generate_golden_truth",
    "load_examples",
    "normalize_text",
    "resolve_history_messages",
    "split_examples",
    "token_f1",
]

PromptExample = Case


def examples_for_prompt(examples: Iterable[Case], prompt_name: str) -> list[Case]:
    wanted = prompt_name.removesuffix("Prompt")
    return [e for e in examples if (e.prompt_name or wanted).removesuffix("Prompt") == wanted]


def split_examples(examples: Sequence[Case], train_ratio: float) -> tuple[list[Case], list[Case]]:
    split = split_cases(None, examples, train_ratio)
    return split.train, split.sealed


def resolve_history_messages(
    history: Case | Sequence[HistoryMessageSpec], specs: Mapping[str, PromptSpec]
) -> list[dict[str, str]]:
    turns = history.history if isinstance(history, Case) else history
    return [{"role": t.role, "content": t.content} for t in resolve_history(turns, specs)]


def flatten_history(messages: Iterable[Mapping[str, str]]) -> str:
    return "\n\n".join(f"[{message['role'].upper()}]\n{message['content']}" for message in messages)
