"""Bayesian loss distributions from insurance claim files."""
