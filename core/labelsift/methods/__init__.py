"""Ways to train through wrong labels, a module for each family, and the estimator."""
