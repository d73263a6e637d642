"""Speed goals, as ratios measured in one run."""
