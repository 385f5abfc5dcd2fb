"""Making new things: projects and labels."""
