"""An estimate as it is read: what each null means, and which of its numbers to quote."""

from typing import NamedTuple

from lossmodel.report.wording import Absent, Number, shown, with_terms
from lossmodel.results import At, Estimate, FitResult, SegmentResult
from lossmodel.results.names import INSURED, figure_name, is_parameter
from lossmodel.results.quoting import by_median

type Key = tuple[str, At]

# With no floor these take in the lower tail, which may be infinite too.
_TWO_SIDED = ("mean", "limited_mean", "annual_mean")
# Only these can be infinite for the pooled draws while they are finite for most single draws.
_NEED_A_MEAN = ("mean", "tvar", "annual_mean", "annual_tvar")


class Reading(NamedTuple):
    """An estimate whose numbers are never null."""

    estimate: Estimate
    value: Number
    low: Number
    high: Number
    predictive: Number
    plug_in: Number
    terms: str = ""  # a layer's aggregate terms, which its key lacks

    @classmethod
    def of(
        cls, estimate: Estimate, *, bayesian: bool = True, interval: bool = True, signed: bool = False
    ) -> "Reading":
        numbers = estimate.value, estimate.low, estimate.high, estimate.predictive, estimate.plug_in
        if None not in numbers:
            return cls(estimate, *numbers)  # type: ignore[arg-type]
        quantity = estimate.quantity.removeprefix(INSURED)
        two_sided = signed and quantity in _TWO_SIDED
        null = Absent.UNDEFINED if two_sided else Absent.INFINITE
        # A simulated VaR has only its predictive value.
        unbounded = two_sided or (estimate.value is None and estimate.predictive is None)

        def read(field: str, applies: bool) -> Number:
            if (number := getattr(estimate, field)) is not None:
                return number
            if why := estimate.absent.get(field):
                return Absent.UNDEFINED if why == "undefined" else null
            return null if applies else Absent.NOT_GIVEN

        ranged = interval and (unbounded or estimate.low is not None)
        pooled = bayesian and not is_parameter(quantity)
        return cls(
            estimate,
            read("value", unbounded),
            read("low", ranged),
            read("high", ranged),
            read("predictive", pooled and (unbounded or quantity in _NEED_A_MEAN)),
            read("plug_in", bayesian and (unbounded or bool(estimate.p_infinite))),
        )

    @property
    def key(self) -> Key:
        return self.estimate.quantity, self.estimate.at

    @property
    def quantity(self) -> str:
        """Whatever the basis."""
        return self.estimate.quantity.removeprefix(INSURED)

    @property
    def name(self) -> str:
        return with_terms(figure_name(self.quantity, self.estimate.at), self.terms)

    @property
    def statistic(self) -> str:
        return "median" if by_median(self.estimate) else "predictive"

    @property
    def quoted(self) -> Number:
        """The one number that stands for the figure, wherever only one is given."""
        return self.value if self.statistic == "median" else self.predictive

    @property
    def interval(self) -> str:
        if self.low == self.high and isinstance(self.low, Absent):
            return ""
        return f"{shown(self.low)} to {shown(self.high)}"

    @property
    def extrapolated(self) -> bool:
        return self.estimate.extrapolated and not isinstance(self.value, str)

    @property
    def remarks(self) -> str:
        if self.estimate.identified:
            return "extrapolated" if self.extrapolated else ""
        return "extrapolated, not identified" if self.extrapolated else "not identified"


def readings(segment: SegmentResult, fit: FitResult) -> dict[Key, Reading]:
    bayesian, signed = fit.method != "em", segment.floor is None
    interval = bayesian or any(estimate.low is not None for estimate in fit.estimates)
    return {
        (one.quantity, one.at): Reading.of(one, bayesian=bayesian, interval=interval, signed=signed)
        for one in fit.estimates
    }


def selected_readings(segment: SegmentResult) -> dict[Key, Reading]:
    return readings(segment, segment.fit()) if segment.selected else {}


def is_selected(segment: SegmentResult, fit: FitResult) -> bool:
    return (fit.model, fit.method) == (segment.selected, "bayes")


def model_weights(segment: SegmentResult) -> dict[str, float]:
    """Of the models that the reported fit is made of, heaviest first."""
    if not segment.selected:
        return {}
    weights = segment.fit().weights or {segment.selected: 1.0}
    return dict(sorted(weights.items(), key=lambda pair: -pair[1]))


def em_twin(segment: SegmentResult) -> FitResult | None:
    """EM's fit of the heaviest model that has a converged one."""
    by_em = {fit.model: fit for fit in segment.fits if fit.method == "em" and fit.converged}
    weights = model_weights(segment)
    return next((by_em[name] for name in weights if name in by_em), None)
