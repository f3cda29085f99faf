"""The `lossmodel` command. Each subcommand is imported only when it runs, so light ones answer quickly."""

import sys

from cyclopts import App, CycloptsError

from lossmodel.findings import InputError

app = App(name="lossmodel", help="Fit loss distributions to insurance claims.", result_action="return_value")
app.command("lossmodel.commands.run:run", name="run", help="Fit the claims and publish a report.")
app.command("lossmodel.commands.check:check", name="check", help="Read config and claims; print the reconciliation.")
app.command("lossmodel.commands.init:init", name="init", help="Write a commented lossmodel.yaml here.")


def main() -> None:
    try:
        code = app(exit_on_error=False)
    except CycloptsError:
        code = 2  # cyclopts has printed what was wrong
    except InputError as refusal:
        print(refusal, file=sys.stderr)
        code = 2
    sys.exit(code if isinstance(code, int) else 0)
