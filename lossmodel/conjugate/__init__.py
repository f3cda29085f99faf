"""Exact Bayesian updates. Each returns a new distribution, so updating in steps equals updating at once."""
