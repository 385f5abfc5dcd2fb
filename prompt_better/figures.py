"""How figures and users' text are written, alike in the terminal, the page and the summary."""

from __future__ import annotations

import re
from collections.abc import Iterable

from prompt_better.progress import RaceRow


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


def ranked(race_rows: Iterable[RaceRow]) -> list[RaceRow]:
    return sorted(race_rows, key=lambda s: (s.state != "winner", -s.cases, -(s.score or 0)))


_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """The text with control characters and direction overrides spelled out, as JSON does."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def tone_of(conclusion: str | None) -> str:
    """The colour of a comparison's conclusion, whichever command words it."""
    tones = {"better": "good", "worse": "bad", "maybe worse": "warn", "incomplete": "warn"}
    return tones.get(conclusion or "", "plain")
