"""Distributions of claim size, each with a leading draw axis. Importing this loads no compiler."""
