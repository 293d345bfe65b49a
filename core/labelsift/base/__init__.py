"""Errors, device choice, progress and array types."""
