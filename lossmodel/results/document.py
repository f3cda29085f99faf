"""A whole run's results."""

from datetime import date, datetime
from importlib import import_module
from typing import Any, Literal

from pydantic import BaseModel, Field

from lossmodel.findings import Finding
from lossmodel.reconciliation import Reconciliation
from lossmodel.results.annual import Money, Total
from lossmodel.results.capital import Capital, View
from lossmodel.results.changes import Changes
from lossmodel.results.charts import Curve
from lossmodel.results.completion import CompletionResult
from lossmodel.results.display import Displayed
from lossmodel.results.fits import Figure, FitResult, Method, Sensitivity, Spread
from lossmodel.results.forecast import BacktestYear, ForecastResult
from lossmodel.results.methods import MethodComparison, StudyResult
from lossmodel.results.priors import PriorReview, PriorShare
from lossmodel.results.size import SizeResult


class SegmentResult(BaseModel, Displayed, frozen=True):
    """One segment's fits and prices."""

    name: str
    claims: int
    censored: int
    floor: Figure
    largest: Figure
    selected: str | None
    fits: list[FitResult]
    spreads: list[Spread] = []
    priors: PriorReview = PriorReview()
    sensitivity: list[Sensitivity] = []
    em_against_bayes: list[MethodComparison] = []
    money: Money = Field(Money(), description="Frequency, layer prices and the annual loss.")
    completion: CompletionResult | None = None
    size: SizeResult | None = None
    forecast: ForecastResult | None = None
    backtest: list[BacktestYear] = []
    charts: dict[str, list[Curve]] = {}
    findings: list[Finding] = []

    def fit(self, model: str | None = None, method: Method = "bayes") -> FitResult:
        """A fit by name; without one, the reported one."""
        for found in self.fits:
            if (found.model, found.method) == (model or self.selected, method):
                return found
        raise KeyError(f"segment {self.name!r} has no {method} fit of {model or 'a selected model'}")


class DataPeriod(BaseModel, frozen=True):
    start: date
    end: date
    stated: bool = Field(description="True for the config's window; false for the first and last loss.")


class Run(BaseModel, frozen=True):
    """What it takes to repeat the run."""

    name: str
    currency: str | None
    seed: int
    created: datetime
    versions: dict[str, str]
    sources: dict[str, str] = Field(description="Each input file's SHA-256.")
    config: str
    period: DataPeriod | None = None
    basis: list[str] = Field([], description="How the amounts were adjusted, in sentences.")


class Results(BaseModel, Displayed, frozen=True):
    """A whole run."""

    format: Literal[1] = 1
    status: Literal["ok", "warnings", "failed"]
    run: Run
    claims: Reconciliation
    segments: list[SegmentResult]
    totals: list[Total] = Field(
        [],
        description="Independent, then comonotonic. Empty for one segment, or if any lacks an annual loss.",
    )
    capital: Capital | None = Field(None, description="The book's one total, on the insured basis.")
    opinion_effects: dict[View, list[PriorShare]] = Field(
        {}, description="The figures of `capital` with and without the opinions, where any are stated."
    )
    changes: Changes | None = Field(None, description="Since the last good run, if there was one.")
    study: StudyResult | None = None
    findings: list[Finding] = Field([], description="About the whole book; each segment and fit has its own.")

    def to_frame(self) -> Any:
        """Every estimate of every fit, as a pandas frame."""
        return import_module("lossmodel.notebook.frames").every_estimate(self)
