"""The search for a better prompt, and the sealed test. Only this package imports DSPy."""
