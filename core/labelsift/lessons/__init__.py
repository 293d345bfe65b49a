"""Eight small experiments for a class. Their words are in assets/lessons."""
