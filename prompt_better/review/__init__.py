"""Looking at prompts without a model: validation, lint, differences and cost."""
