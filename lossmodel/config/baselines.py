"""The conjugate baselines to run."""

from pydantic import Field, ValidationInfo, field_validator, model_validator

from lossmodel.config.base import Number, Probability, Section
from lossmodel.config.models import require_known
from lossmodel.config.statements import Domain, Statement

BASELINE_PARAMETERS: dict[str, dict[str, Domain]] = {
    "exponential": {"rate": "positive"},
    "pareto": {"alpha": "positive"},
    "gamma": {"rate": "positive", "shape": "positive"},
    "normal": {"mean": "real", "sd": "positive"},
    "lognormal": {"median": "positive", "sigma": "positive"},
    "nil_share": {"share": "share"},
    "large_share": {"share": "share"},
}


class Baseline(Section):
    """A model whose posterior is exact."""

    priors: dict[str, Statement] = Field({}, description="Priors by parameter name; without them, weak ones.")
    precision: Probability = Field(
        0.05, description="Report the claims needed to bring the first parameter's sd to this share of it."
    )

    def check(self, name: str) -> None:
        domains = BASELINE_PARAMETERS[name]
        first, *others = domains
        for parameter, statement in self.priors.items():
            require_known(parameter, domains, f"a parameter of the {name} baseline")
            statement.require_within(domains[parameter], parameter)
        known = all(other in self.priors and self.priors[other].fixed is not None for other in others)
        if name == "gamma" and not known:
            raise ValueError("the gamma baseline needs its shape, such as priors: {shape: {fixed: 2}}")
        allowed = {"mean", "between", "quantiles", CONJUGATE_FORMS.get(name, "gamma")}
        for parameter, statement in self.priors.items():
            if statement.fixed is not None and parameter != first:
                continue
            forms = (
                (allowed | {"table"})
                if known
                else allowed
                if parameter == first
                else {"mean", "between", "quantiles"}
            )
            if any(
                view.form not in forms or view.uniform for view in (statement.views if known else [statement])
            ):
                raise ValueError(
                    f"this prior on {parameter} has no exact update in the {name} baseline. "
                    f"Use one of {', '.join(sorted(forms))}, with a probability below 1"
                )


CONJUGATE_FORMS = {"normal": "normal", "lognormal": "lognormal", "nil_share": "beta", "large_share": "beta"}


class LargeShare(Baseline):
    """The share of claims above an amount."""

    above: Number = Field(description="The ground-up amount that a large claim exceeds.")


class Baselines(Section):
    """The conjugate baselines to run. Name one with no settings to give it weak priors."""

    exponential: Baseline | None = Field(None, description="Exponential above the floor, with `rate`.")
    pareto: Baseline | None = Field(None, description="Pareto from the floor, with `alpha`.")
    gamma: Baseline | None = Field(None, description="Gamma with `rate` and a fixed `shape`.")
    normal: Baseline | None = Field(None, description="Normal with `mean` and `sd`, which may be fixed.")
    lognormal: Baseline | None = Field(
        None, description="Lognormal with `median` and `sigma`, which may be fixed."
    )
    nil_share: Baseline | None = Field(None, description="The `share` of claims that closed at nil.")
    large_share: LargeShare | None = Field(None, description="The `share` of claims above an amount.")

    @model_validator(mode="before")
    @classmethod
    def _bare_names(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: {} if baseline is None else baseline for name, baseline in given.items()}
        return given

    @field_validator("*")
    @classmethod
    def _priors_fit_the_baseline(cls, baseline: Baseline | None, info: ValidationInfo) -> Baseline | None:
        if baseline is not None:
            baseline.check(info.field_name or "")
        return baseline

    @property
    def chosen(self) -> dict[str, Baseline]:
        return {name: baseline for name, baseline in self if baseline is not None}
