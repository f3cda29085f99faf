"""Layers, limit factors and programmes."""
