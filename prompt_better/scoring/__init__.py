"""Scores: a field's match, checks, the judge, plug-ins, the objective and statistics."""
