"""The guide: tables of weights that are fitted to cases, and answer with no model."""
