"""Confident learning, the default detector, and reviews."""
