"""A run as one HTML file that needs nothing else.

Its figures are drawn here. Its cases travel packed, and a script lists those that are asked for.
"""

from __future__ import annotations

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from prompt_better import figures
from prompt_better.figures import escape_controls
from prompt_better.report import charts
from prompt_better.runs.archive import pack
from prompt_better.runs.comparison import gravest, notes_of
from prompt_better.runs.record import Run
from prompt_better.scoring.stats import share_interval
from prompt_better.spec.values import to_text

MAX_PACKED_BYTES = 64 << 20
"""Cases past this would stall a browser, so the page then has the figures alone."""


def stylesheet() -> str:
    """The design tokens, light and dark, and the plain elements that the web app shares."""
    return _asset("theme.css")


def page_of(run: Run, packed: bytes | None = None, history: str = "") -> str:
    """`packed` spares packing the run again. `history` is the address of a page that lists it."""
    packed = packed or pack(run)
    style, script = stylesheet() + _asset("report.css"), _asset("report.js")
    guess = run.baseline
    return _template().render(
        run=run,
        history=history,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        style=style,
        script=script,
        cases=b64encode(packed).decode() if len(packed) <= MAX_PACKED_BYTES else None,
        guess_interval=guess and share_interval(guess.score, guess.count),
        names=charts.short_names(run.sides),
        gravest=gravest(run.sides[1:] or run.sides),
        plots=charts.cost_plots(run.sides),
        race=figures.ranked(run.search.race if run.search else []),
        notes=notes_of(run) + run.duplicates,
        matrices=charts.matrices(run.sides),
        grids=[*filter(None, [*charts.label_tables(run), charts.slice_table(run)])],
        guides=list(charts.guide_lines(run)),
        prompts=charts.prompts(run),
    )


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Folding constants takes longer than the one rendering.
    )
    environment.filters |= {
        "share": figures.share,
        "span": figures.span,
        "points": figures.points,
        "points_span": figures.points_span,
        "seconds": figures.seconds,
        "count": "{:,.0f}".format,
        "along": "{:.2%}".format,
        "tone": figures.tone_of,
        "text": lambda value: escape_controls(to_text(value)),
    }
    return environment.from_string(_asset("report.html"))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
