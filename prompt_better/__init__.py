"""Measure and optimize prompts for small on-device language models."""
