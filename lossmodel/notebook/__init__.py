"""The library as a notebook uses it: single fits, pandas frames and matplotlib figures."""
