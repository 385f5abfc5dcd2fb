"""A request becomes a reply: one session, with one client for each model, over small backends."""

from prompt_better.models.backend import Reply, Usage
from prompt_better.models.budget import Budget, BudgetSpent
from prompt_better.models.client import Client, Model
from prompt_better.models.session import ModelSession, context_window

__all__ = [
    "Budget",
    "BudgetSpent",
    "Client",
    "Model",
    "ModelSession",
    "Reply",
    "Usage",
    "context_window",
]
