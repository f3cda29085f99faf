"""Expert statements turned into distributions."""
