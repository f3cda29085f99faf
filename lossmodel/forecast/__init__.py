"""Next year's claims: frequency, levels over time, delays, pooling and the backtest."""
