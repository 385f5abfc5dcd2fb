"""A run as one HTML file that needs nothing else."""

from __future__ import annotations

from html import escape
from importlib.resources import files

from prompt_better.report.run import Run


def stylesheet() -> str:
    """The design tokens, light and dark, and the plain elements that the web app shares."""
    return _asset("theme.css")


def page_of(run: Run, packed: bytes | None = None) -> str:
    """`packed` spares packing the run again."""
    return f"<!doctype html><style>{stylesheet()}</style><h1>{escape(run.summary.headline)}</h1>"


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
