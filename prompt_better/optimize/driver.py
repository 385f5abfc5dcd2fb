"""Running an optimizer inside DSPy, and getting a spec back."""

from __future__ import annotations

import logging
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import TextIO

import dspy

from prompt_better.errors import InputError, ModelError, PromptBetterError
from prompt_better.files import read_text
from prompt_better.models import BudgetSpent
from prompt_better.optimize.base import BaseOptimizer
from prompt_better.optimize.engine import Abort, as_lm
from prompt_better.optimize.metric import Metric
from prompt_better.optimize.program import PromptProgram, spec_of, within_limit
from prompt_better.optimize.session import Session
from prompt_better.spec import PromptSpec


def search(
    optimizer: BaseOptimizer, session: Session, specs: Mapping[str, PromptSpec]
) -> PromptSpec:
    problem, models = session.problem, session.models
    config, teacher = problem.config, models.teacher
    student_lm = as_lm(models.student, problem.spec.config.temperature)
    teacher_lm = teacher and as_lm(teacher, teacher.endpoint.temperature)
    program = PromptProgram(session, within_limit(problem.spec, problem))
    session.best.spec = program.variants.spec
    is_ours = type(optimizer).__module__.startswith("prompt_better.")
    try:
        with (
            _quiet(StringIO() if is_ours else sys.stderr),
            dspy.context(lm=student_lm, disable_history=True, num_threads=models.threads),
        ):
            result = optimizer.compile(
                config=config,
                spec=problem.spec,
                specs=specs,
                student_lm=student_lm,
                teacher_lm=teacher_lm,
                trainset=list(problem.training),
                evalset=list(problem.validation),
                metric=Metric(session),
                module=program,
            )
    except BudgetSpent:
        session.end()
        raise
    except Abort as abort:
        session.end()
        raise abort.error from None
    except dspy.AdapterParseError as error:
        raise ModelError(
            f"{config.optimizer} stopped on a reply of the teacher's that was cut off or "
            "unreadable. Raise teacher.max_tokens, or use the default search, which goes on."
        ) from error
    except Exception as error:
        if is_ours or isinstance(error, PromptBetterError):
            raise
        raise InputError(f"The optimizer {config.optimizer} failed: {error!r}") from error
    return spec_of(result, program)


def dspy_state(session: Session, spec: PromptSpec) -> str:
    """What `dspy.Predict(build_dspy_signature(spec)).load(...)` reads."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "dspy.json"
        PromptProgram(session, spec).predict.save(path)
        return read_text(path)


@contextmanager
def _quiet(sink: TextIO) -> Iterator[None]:
    """DSPy and Optuna print, log and draw bars, none of which is this run's result."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with redirect_stdout(sink), redirect_stderr(sink):
            yield
    finally:
        logging.disable(level)
