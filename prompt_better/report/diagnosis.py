"""A diagnosis in the terminal."""

from __future__ import annotations

from rich.console import Group
from rich.table import Table

from prompt_better.models.doctor import Diagnosis
from prompt_better.report.text import line

_STYLES = {"ok": "green", "problem": "bold red", "unknown": "yellow"}


def show_diagnosis(diagnosis: Diagnosis) -> Group:
    rows = Table.grid(padding=(0, 2))
    for finding in diagnosis.findings:
        detail = f"{finding.detail}\n{finding.fix}" if finding.fix else finding.detail
        rows.add_row(
            line(finding.status, _STYLES[finding.status]), line(finding.check), line(detail)
        )
    return Group(line(f"{diagnosis.role.capitalize()}: {diagnosis.address}", "bold"), rows, "")
