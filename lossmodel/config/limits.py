"""Bounds on input. They lie far above real use and turn a runaway file into a quick refusal."""

MAX_ROWS = 100_000_000
MAX_FILES = 10_000
MAX_FILE_BYTES = 8 * 2**30
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 10_000_000  # in the rectangle of a sheet that is mostly empty
MAX_SEGMENTS = 5_000
MAX_CONFIG_BYTES = 2 * 2**20
MAX_CONFIG_VALUES = 200_000  # counted after YAML aliases are expanded
MAX_CONFIG_DEPTH = 40
