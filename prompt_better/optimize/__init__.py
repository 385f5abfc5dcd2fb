"""The search for a better prompt, and the sealed test that says whether it found one."""

from prompt_better.optimize.base import BaseOptimizer, load_optimizer
from prompt_better.optimize.job import Job, prepare_jobs, run_jobs
from prompt_better.optimize.record import OptimizeReport, Plan

__all__ = [
    "BaseOptimizer",
    "Job",
    "OptimizeReport",
    "Plan",
    "load_optimizer",
    "prepare_jobs",
    "run_jobs",
]
