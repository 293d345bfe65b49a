"""Noise injection and transition matrices."""
