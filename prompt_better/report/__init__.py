"""Run records, drawn for people."""
