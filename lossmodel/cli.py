"""The `lossmodel` command. Each subcommand is imported only when it runs, so light ones answer quickly."""

import os
import sys
from io import TextIOWrapper

from cyclopts import App, CycloptsError

from lossmodel.findings import InputError
from lossmodel.pipeline.errors import Refused, RunFailed

COMMANDS = {
    "run": "Fit the claims and publish a report.",
    "check": "Read config and claims; print the reconciliation.",
    "init": "Write a commented lossmodel.yaml here.",
    "priors": "Show what the priors imply, in money, before any fit.",
    "backtest": "Forecast past years from what was known before each.",
    "study": "Measure run time and precision by sample size.",
    "serve": "Run each config on its schedule.",
}

app = App(name="lossmodel", help="Fit loss distributions to insurance claims.", result_action="return_value")
for name, purpose in COMMANDS.items():
    app.command(f"lossmodel.commands.{name}:{name}", name=name, help=purpose)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or its threads spin as it loads, and are never used
    if isinstance(sys.stdout, TextIOWrapper):  # a segment's name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = app(exit_on_error=False)  # it exits with 130 on Ctrl-C
    except (CycloptsError, Refused):
        code = 2  # what was wrong has been printed
    except InputError as refusal:
        print(refusal, file=sys.stderr)
        code = 2
    except RunFailed as failure:
        print(failure, file=sys.stderr)
        code = 1
    sys.exit(code if isinstance(code, int) else 0)
