"""What `evaluate` itself costs, against a model that costs nothing."""
