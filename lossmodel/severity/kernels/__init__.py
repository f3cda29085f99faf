"""Compiled formulas of a mixture. They take families as data, so one compilation serves every model."""
