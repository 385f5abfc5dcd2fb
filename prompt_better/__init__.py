"""Measure, improve, test and run prompts for small on-device language models."""

import lazy_loader

# The names are listed in `__init__.pyi`. Each is imported on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
