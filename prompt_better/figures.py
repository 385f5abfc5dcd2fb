"""How figures are worded and ordered, alike in the terminal, the page and the summary."""

from __future__ import annotations

from collections.abc import Iterable

from prompt_better.progress import Standing


def share(value: float) -> str:
    """Never rounds a mistake away, nor a success."""
    return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.1%}"


def span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def points(difference: float) -> str:
    """A difference between shares, in percentage points."""
    return f"{100 * difference:+z.1f}"


def points_span(interval: tuple[float, float]) -> str:
    return " to ".join(map(points, interval))


def seconds(value: float) -> str:
    return f"{1000 * value:.0f} ms" if value < 0.1 else f"{value:.2f} s"


def counted(count: int, noun: str = "case") -> str:
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def ranked(standings: Iterable[Standing]) -> list[Standing]:
    return sorted(standings, key=lambda s: (s.state != "winner", -s.cases, -(s.score or 0)))
