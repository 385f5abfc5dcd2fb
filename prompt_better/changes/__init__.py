"""The one guarded way to replace a prompt."""
