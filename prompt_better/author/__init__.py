"""From a goal to a tested prompt, and from feedback or failures to a guarded change."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
