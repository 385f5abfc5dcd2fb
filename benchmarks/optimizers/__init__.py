"""Our search beside DSPy's optimizers, on one llama.cpp server."""
