"""`lossmodel priors`: what the priors imply, before any fit."""

from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lossmodel.config import load_config
from lossmodel.formatting import amount
from lossmodel.results import Estimate
from lossmodel.results.names import figure_name
from lossmodel.results.priors import StatedPrior


def priors(config: Path) -> None:
    """Show what each prior asks and achieves, and the claim sizes that the priors imply.

    Parameters
    ----------
    config
        The config file.
    """
    settings, console = load_config(config), Console()
    import numpy as np  # after the config, whose errors need not wait for these

    from lossmodel.ingest import read_book
    from lossmodel.portfolio.plan import SegmentInput, plan_segment
    from lossmodel.portfolio.priors import model_priors
    from lossmodel.priors.review import estimates_of, statements_outside

    book = read_book(settings)
    for claims in book.segments:
        plan = plan_segment(SegmentInput.of(book, claims, settings))
        console.rule(Text(f"Segment {claims.segment}"))
        findings = list(plan.findings)
        with np.errstate(all="ignore"):
            for prior in model_priors(plan):
                _show_statements(console, prior.statements())
                _show_implied(
                    console, prior.name, estimates_of(plan.figures.of(prior.draws)), settings.currency
                )
                findings += prior.findings(None)
        _show_statements(console, statements_outside(plan.config, claims.signed))
        for message in dict.fromkeys(f"{finding.message} {finding.remedy}" for finding in findings):
            console.print(Text(message))


def _show_statements(console: Console, statements: list[StatedPrior]) -> None:
    for statement in statements:
        console.print(
            Text(f"{statement.model}: {figure_name(statement.quantity, statement.at)}", style="bold")
        )
        for view in statement.views:
            weight = f"weight {view.weight:.0%}" if len(statement.views) > 1 else None
            if source := ", ".join(filter(None, [view.who, view.when, view.why, weight])):
                console.print(Text(f"  {source}"))
            console.print(Text(f"    asked:    {view.asked}\n    achieved: {view.achieved}"))
        if len(statement.views) > 1:
            console.print(Text(f"  pooled: 90% between {_money(statement.low)} and {_money(statement.high)}"))


def _money(value: float | None) -> str:
    return "infinite" if value is None else amount(value)


def _show_implied(console: Console, model: str, estimates: list[Estimate], currency: str | None) -> None:
    console.print(
        Text(
            f"{model}: per claim under its priors alone" + (f", {currency}" if currency else ""), style="bold"
        )
    )
    table = Table("", box=None)
    for heading in ("5%", "Median", "95%"):
        table.add_column(heading, justify="right")
    for one in estimates:
        table.add_row(figure_name(one.quantity, one.at), *map(_money, (one.low, one.value, one.high)))
    console.print(table, "")
