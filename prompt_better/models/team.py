"""The student and the teacher of one command, with the journal and budget that they share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from prompt_better.errors import InputError
from prompt_better.files import cache_dir, digest
from prompt_better.models.budget import Budget
from prompt_better.models.client import Client
from prompt_better.models.journal import Journal
from prompt_better.models.reply import Usage
from prompt_better.progress import SILENT, Progress
from prompt_better.settings import PREFIX, SETTINGS_FILE, EndpointConfig, OptimizationConfig


@dataclass(frozen=True)
class Models:
    student: Client
    teacher: Client | None
    journal: Journal
    budget: Budget
    num_threads: int

    @property
    def threads(self) -> int:
        """A device of a pool, like the embedded model, takes one call at a time."""
        endpoint = self.student.endpoint
        is_serial = self.student.devices > 1 or endpoint.is_embedded or endpoint.is_apple
        return self.student.devices if is_serial else self.num_threads

    def finish(self, *, has_gaps: bool) -> None:
        """A run with failed calls can be resumed once. Beyond that, its replies would go stale."""
        if not has_gaps or self.student.usage.replayed:
            self.journal.finish()

    def usage(self) -> dict[str, Usage]:
        return {c.role: c.usage for c in (self.student, self.teacher) if c and c.usage.calls}


def required(endpoint: EndpointConfig | None, role: str) -> EndpointConfig:
    if endpoint is None or not endpoint.is_configured:
        raise InputError(how_to_set(role))
    return endpoint


def how_to_set(role: str) -> str:
    variable = PREFIX + role.upper()
    return (
        f'No {role} model is set. In {SETTINGS_FILE}, give "{role}" a "model" and a '
        f'"base_url", or only a "model" such as "local:HuggingFaceTB/SmolLM2-360M-Instruct". '
        f"{variable}_MODEL and {variable}_BASE_URL do the same."
    )


def context_window(endpoint: EndpointConfig) -> int:
    """The window for a plan, which is made before the models are opened."""
    if endpoint.is_embedded:
        return endpoint.context_size
    with closing(Client(endpoint)) as client:
        return client.context_size


@contextmanager
def open_models(
    config: OptimizationConfig,
    run: list[str],
    budget: Budget | None = None,
    progress: Progress = SILENT,
) -> Iterator[Models]:
    """`run` tells this command from others, so that repeating it resumes it."""
    student = required(config.student, "student")
    shared_budget = budget or Budget()
    with ExitStack() as stack:
        journal = stack.enter_context(closing(Journal(cache_dir(), digest(run))))

        def connect(endpoint: EndpointConfig, role: str) -> Client:
            client = Client(
                endpoint,
                role,
                journal=journal,
                budget=shared_budget,
                cache=config.cache,
                progress=progress,
            )
            return stack.enter_context(closing(client))

        yield Models(
            student=connect(student, "student"),
            teacher=connect(config.teacher, "teacher") if config.teacher else None,
            journal=journal,
            budget=shared_budget,
            num_threads=config.num_threads,
        )
