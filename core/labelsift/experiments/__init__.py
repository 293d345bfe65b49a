"""Noise sweeps and prune trade-offs."""
