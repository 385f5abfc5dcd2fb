"""A spec and its inputs become a request. Everything that asks a model comes through here."""

from prompt_better.render.renderer import Renderer
from prompt_better.render.request import Request, estimate_tokens, with_sampling

__all__ = ["Renderer", "Request", "estimate_tokens", "with_sampling"]
