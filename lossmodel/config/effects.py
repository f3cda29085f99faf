"""Covariates and their priors, checked against the rest of the claims' settings."""

from collections.abc import Iterator

from lossmodel.config.claims import ClaimSettings
from lossmodel.config.origin import Problem
from lossmodel.config.statements import Statement
from lossmodel.config.values import suggestion


def size_problems(claims: ClaimSettings) -> Iterator[Problem]:
    if claims.signed and (claims.covariates or (claims.trend and not claims.trend.stated)):
        key = "covariates" if claims.covariates else "trend"
        yield Problem(("claims", key), "is estimated from the logs of the amounts, which signed data lack")
    for name in claims.covariates.keys() & set(claims.amount):
        yield Problem(("claims", "covariates", name), "is the amount itself. Remove it")
    for name, statement in claims.effects.items():
        try:
            _check_prior(name, statement, claims.covariates)
        except ValueError as error:
            yield Problem(("claims", "effects", name), str(error))


def _check_prior(name: str, statement: Statement, kinds: dict) -> None:
    if kinds.get(name) == "category":
        raise ValueError(f"is a category. Name one of its values, as in {name}.north")
    if name not in kinds and not any(name.startswith(f"{key}.") for key in kinds if kinds[key] == "category"):
        raise ValueError(f"names no column of claims.covariates.{suggestion(name, kinds)}")
    if statement.table or statement.improper:
        raise ValueError("must be a proper distribution, such as {between: [0.3, 0.7]}, or fixed")
    statement.require_within("real" if name in kinds else "positive", f"the effect {name}")
