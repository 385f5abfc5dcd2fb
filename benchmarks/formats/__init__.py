"""Loading, rendering and linting, beside promptkit-core and prompt-ninja."""
