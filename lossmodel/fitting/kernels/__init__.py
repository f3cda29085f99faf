"""The compiled likelihood and what climbs it."""
