"""What a search is given. The sealed cases are not part of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from prompt_better.cases import Case
from prompt_better.cases.split import stratum
from prompt_better.files import digest
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec


@dataclass(frozen=True)
class Problem:
    spec: PromptSpec
    cases: list[Case]
    config: OptimizationConfig
    room: int
    """Tokens left in the window beside the longest input and the reply."""
    calls_for_search: float
    """What a budget in calls leaves beside the sealed test."""

    @cached_property
    def distinct(self) -> list[Case]:
        """One of each input, in a seeded order of which every stretch has the labels' own mix."""
        unique = {case.key: case for case in reversed(self.cases)}
        shuffled = sorted(unique.values(), key=lambda c: digest([self.config.seed, "race", c.key]))
        return interleaved(shuffled, lambda case: stratum(self.spec, case))

    @cached_property
    def private_keys(self) -> set[str]:
        return {case.key for case in self.cases if not case.ship}

    @cached_property
    def shippable(self) -> list[Case]:
        return [case for case in self.distinct if case.key not in self.private_keys]

    @cached_property
    def training(self) -> list[Case]:
        """The half from which DSPy's optimizers and plug-ins take demos and feedback."""
        return self.shippable[: (len(self.distinct) + 1) // 2]

    @cached_property
    def validation(self) -> list[Case]:
        """The half on which they choose. With a single case, that same one."""
        taken = {case.key for case in self.training}
        return [case for case in self.distinct if case.key not in taken] or self.training

    def demos_allowed(self, wanted: int) -> int:
        return wanted if self.config.max_demos is None else min(wanted, self.config.max_demos)


def interleaved(cases: Sequence[Case], kind: Callable[[Case], Hashable]) -> list[Case]:
    """The cases with each kind spread evenly, keeping their order within a kind."""
    kinds: dict[Hashable, list[Case]] = defaultdict(list)
    for case in cases:
        kinds[kind(case)].append(case)
    places = [
        ((index + (number + 0.5) / len(kinds)) / len(members), case)
        for number, members in enumerate(kinds.values())
        for index, case in enumerate(members)
    ]
    return [case for _, case in sorted(places, key=lambda place: place[0])]
