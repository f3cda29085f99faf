"""From claim sizes to money: frequency, credibility, layer prices and the distribution of a year's loss."""
