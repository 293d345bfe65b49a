"""Models, the one training loop, and out-of-sample predictions."""
