"""The year's loss: by FFT, by simulation, and with dependence between segments."""
