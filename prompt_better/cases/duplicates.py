"""Cases that share their inputs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from prompt_better.cases.case import Case

_GROUPS_NAMED = _CASES_NAMED = 3


def describe_duplicates(cases: Sequence[Case]) -> list[str]:
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.key].append(case)
    agreeing, conflicting = [], []
    for first, *rest in groups.values():
        if others := [case for case in rest if case.reference_output != first.reference_output]:
            conflicting.append([first, *others])
        elif rest:
            agreeing.append([first, *rest])
    kinds = {
        "Duplicate cases, each of which is counted": agreeing,
        "Conflicting labels for the same input, which no prompt can all get right": conflicting,
    }
    return [f"{kind}: {_named(found)}." for kind, found in kinds.items() if found]


def _named(groups: list[list[Case]]) -> str:
    named = [" and ".join(case.example_id for case in group[:_CASES_NAMED]) for group in groups]
    more = f"; {len(named) - _GROUPS_NAMED} more" if len(named) > _GROUPS_NAMED else ""
    return "; ".join(named[:_GROUPS_NAMED]) + more
