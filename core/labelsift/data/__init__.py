"""Readers, samples, features, the Dataset and export."""
