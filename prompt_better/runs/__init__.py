"""Experiments, the one run record, comparisons and the history."""
