"""A request becomes a reply: one client over small backends."""

from prompt_better.models.budget import Budget, BudgetSpent
from prompt_better.models.client import Client
from prompt_better.models.reply import Reply, Usage
from prompt_better.models.team import Models, context_window, open_models

__all__ = [
    "Budget",
    "BudgetSpent",
    "Client",
    "Models",
    "Reply",
    "Usage",
    "context_window",
    "open_models",
]
