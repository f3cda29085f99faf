"""What each null of an estimate means."""

from dataclasses import dataclass

from lossmodel.report.wording import Absent, Number, figure_name, is_parameter, with_terms
from lossmodel.results import At, Estimate, FitResult, SegmentResult

type Key = tuple[str, At]

# With no floor these take in the lower tail, which may be infinite too.
_TWO_SIDED = ("mean", "limited_mean", "annual_mean")
# Only these can be infinite for the pooled draws while they are finite for most single draws.
_NEED_A_MEAN = ("mean", "tvar", "annual_mean", "annual_tvar")


@dataclass(frozen=True)
class Reading:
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
        two_sided = signed and estimate.quantity in _TWO_SIDED
        null = Absent.UNDEFINED if two_sided else Absent.INFINITE
        unbounded = estimate.value is None or two_sided

        def read(number: float | None, given: bool) -> Number:
            return number if number is not None else null if given else Absent.NOT_GIVEN

        ranged = interval and (unbounded or estimate.low is not None)
        pooled = bayesian and not is_parameter(estimate.quantity)
        return cls(
            estimate,
            read(estimate.value, True),
            read(estimate.low, ranged),
            read(estimate.high, ranged),
            read(estimate.predictive, pooled and (unbounded or estimate.quantity in _NEED_A_MEAN)),
            read(estimate.plug_in, bayesian and (unbounded or bool(estimate.p_infinite))),
        )

    @property
    def key(self) -> Key:
        return self.estimate.quantity, self.estimate.at

    @property
    def name(self) -> str:
        return with_terms(figure_name(*self.key), self.terms)

    @property
    def extrapolated(self) -> bool:
        return self.estimate.extrapolated and not isinstance(self.value, Absent)

    @property
    def remarks(self) -> str:
        flags = {"extrapolated": self.extrapolated, "not identified": not self.estimate.identified}
        return ", ".join(remark for remark, holds in flags.items() if holds)


def readings(segment: SegmentResult, fit: FitResult) -> dict[Key, Reading]:
    bayesian = fit.method != "em"
    interval = bayesian or any(estimate.low is not None for estimate in fit.estimates)
    found = (
        Reading.of(estimate, bayesian=bayesian, interval=interval, signed=segment.floor is None)
        for estimate in fit.estimates
    )
    return {reading.key: reading for reading in found}


def selected_readings(segment: SegmentResult) -> dict[Key, Reading]:
    return readings(segment, segment.fit()) if segment.selected else {}


def is_selected(segment: SegmentResult, fit: FitResult) -> bool:
    return (fit.model, fit.method) == (segment.selected, "bayes")
