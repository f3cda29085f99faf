"""`lossmodel init`: a first config, for the user's claims or for a sample book."""

import os
from importlib.resources import files
from pathlib import Path

from lossmodel.findings import InputError

CONFIG = Path("lossmodel.yaml")
SAMPLE = Path("motor.csv")


def init(claims_file: Path | None = None, *, sheet: str | None = None) -> None:
    """Write a commented lossmodel.yaml here. No file is overwritten.

    Parameters
    ----------
    claims_file
        A CSV, Excel or Parquet file of claims. Without it, a sample book is written too.
    sheet
        The worksheet that holds the claims. Without it, the longest, and all that have its columns.
    """
    for path in [CONFIG] if claims_file else [CONFIG, SAMPLE]:
        if os.path.lexists(path):
            raise InputError(f"{path}: is here already. Move it, or run `lossmodel init` in another folder.")
    if claims_file is None:
        from lossmodel.starter.sample import sample_csv

        _write(SAMPLE, sample_csv())
        _write(CONFIG, files("lossmodel.starter").joinpath("motor.yaml").read_text(encoding="utf-8"))
    else:
        from lossmodel.starter.draft import draft_config

        if not claims_file.is_file():
            raise InputError(f"{claims_file}: is not a file. Name a CSV, Excel or Parquet file of claims.")
        draft = draft_config(claims_file, sheet)
        _write(CONFIG, draft.text)
        print("\n".join(draft.notes))
        if draft.refusal:
            raise InputError(f"Edit {CONFIG} or the claims before you run it:\n{draft.refusal}")
    print(f"Next: lossmodel run {CONFIG}")


def _write(path: Path, text: str) -> None:
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Run `lossmodel init` in a folder of your own.") from None
    print(f"Wrote {path}")
