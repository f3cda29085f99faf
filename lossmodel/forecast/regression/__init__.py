"""The scale regression: a loss is exp(z . b) times a draw from one distribution."""
