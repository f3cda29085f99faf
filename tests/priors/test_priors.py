import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lossmodel.claims import Claims
from lossmodel.commands.priors import priors
from lossmodel.config import load_config
from lossmodel.config.statements import Opinion, View
from lossmodel.findings import InputError
from lossmodel.priors.elicitation import stated_prior
from tests.support import body_and_tail, codes, fit, model_of, results_of

TAIL = {
    "quantity": "var",
    "at": 0.99,
    "between": [1e6, 2.5e6],
    "who": "A. Underwriter",
    "when": "2026-11-01",
    "why": "market losses",
}
LAYER = {"layers": [{"attachment": 1e6, "limit": 4e6}]}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.floats(1e-4, 0.5),
    st.floats(1.01, 1.95),
    st.floats(0.5, 0.99),
    st.sampled_from(["real", "positive", "share"]),
    st.booleans(),
)
def test_a_range_is_met_exactly(low, ratio, probability, domain, conjugate):
    prior = stated_prior([View(between=(low, low * ratio), probability=probability)], domain, conjugate)
    assert prior.quantile([(1 - probability) / 2, (1 + probability) / 2]) == pytest.approx(
        [low, low * ratio], rel=1e-6
    )


@pytest.mark.parametrize("domain", ["real", "positive", "share"])
def test_a_mean_and_sd_are_met_exactly(domain):
    [part] = stated_prior([View(mean=0.2, sd=0.1)], domain).parts
    assert (part.ask("mean"), part.ask("std")) == pytest.approx((0.2, 0.1))


def test_experts_are_pooled_by_weight():
    prior = stated_prior([View(mean=0, sd=1, weight=3), View(mean=6, sd=2)], "real")
    x = prior.quantile([1e-6, 0.3, 0.8])
    assert 0.75 * stats.norm.cdf(x) + 0.25 * stats.norm.cdf(x, 6, 2) == pytest.approx(
        [1e-6, 0.3, 0.8], rel=1e-9
    )


def test_the_posterior_reproduces_the_statements_where_the_claims_say_nothing():
    """Five small claims of a known component, beside a tail that only the experts speak of."""
    body = ("gamma", {"mean": {"fixed": 100}, "shape": {"fixed": 2}})
    tail = ("lognormal", {"median": {"between": [1e5, 1e8]}, "sigma": {"between": [0.1, 0.9]}})
    opinions = [
        Opinion(quantity="var", at=0.95, between=(2e6, 5e6)),
        Opinion(quantity="var", at=0.999, between=(4e6, 2e7)),
    ]
    found = fit(
        Claims.of([40, 70, 90, 120, 200]), model_of(body, tail, weights=[0.9, 0.1]), opinions=opinions
    )
    assert found.facts.converged
    for opinion in opinions:
        below = [(found.posterior.draws.var(opinion.at) < end).mean() for end in opinion.between]
        assert below == pytest.approx([0.05, 0.95], abs=0.025)


def test_a_prior_on_a_weight_gives_the_beta_posterior():
    rng = np.random.default_rng(1)
    claims = Claims.of(np.concatenate([rng.gamma(20, 5, 30), rng.gamma(20, 5000, 10)]))
    small = ("gamma", {"mean": {"between": [50, 200]}})
    large = ("gamma", {"mean": {"between": [5e4, 2e5]}, "weight": {"beta": {"a": 4, "b": 76}}})
    draws = fit(claims, model_of(small, large)).posterior.draws.weights[:, 1]
    assert stats.beta.cdf(np.quantile(draws, [0.05, 0.5, 0.95]), 14, 106) == pytest.approx(
        [0.05, 0.5, 0.95], abs=0.04
    )


def layer_cost(count, opinions):
    losses = body_and_tail(np.random.default_rng(2), count)
    [segment] = results_of(
        losses, models={"mixed": model_of("gamma", "pareto")}, measures=LAYER, opinions=opinions
    ).segments
    return segment, segment.fit().estimate("layer", (1e6, 4e6)).value


def test_an_opinion_of_the_tail_moves_a_thin_book_and_not_a_large_one():
    (_, thin), (moved, thin_with) = layer_cost(30, []), layer_cost(30, [TAIL])
    (_, large), (unmoved, large_with) = layer_cost(100_000, []), layer_cost(100_000, [TAIL])
    assert thin_with > 3 * thin
    assert large_with == pytest.approx(large, rel=0.1)
    assert "prior_conflict" in codes(unmoved.findings) - codes(moved.findings)

    [statement] = moved.priors.statements
    assert (statement.low, statement.high) == pytest.approx(TAIL["between"], rel=0.05)
    assert (statement.views[0].who, statement.views[0].asked) == (
        "A. Underwriter",
        "90% between 1,000,000 and 2,500,000",
    )
    shares = [
        next(one.share for one in segment.priors.shares if (one.quantity, one.at) == ("var", 0.99))
        for segment in (moved, unmoved)
    ]
    assert shares[0] > 0.7 and shares[1] < 0.05
    assert [curve.name for curve in moved.priors.curves["var at 0.99"]] == ["prior", "posterior"]
    assert any("EM lies outside" in remark for remark in moved.em_against_bayes[0].remarks)


def config_with(folder, text):
    np.savetxt(
        folder / "claims.csv",
        1000 + body_and_tail(np.random.default_rng(4), 200),
        "%.2f",
        header="loss",
        comments="",
    )
    (folder / "run.yaml").write_text("claims: {file: claims.csv, amount: loss, threshold: 1000}\n" + text)
    return folder / "run.yaml"


def test_the_priors_command_shows_what_was_asked_and_achieved(tmp_path, capsys):
    priors(config_with(tmp_path, """
models:
  one:
    components:
      - family: burr
        priors:
          shape: {quantiles: {0.1: 1, 0.5: 1.1, 0.9: 9}}
          alpha: {experts: [{between: [1.5, 3], who: "[red]Ann", weight: 3}, {mean: 4, sd: 1, who: Bo}]}
baselines: {pareto: {priors: {alpha: {mean: 2, sd: 0.5}}}}
"""))  # fmt: skip
    shown = " ".join(capsys.readouterr().out.split())
    assert "[red]Ann, weight 75% asked: 90% between 1.5 and 3 achieved: 90% between 1.5 and 3" in shown
    assert "asks for 10% below 1, 50% below 1.1, 90% below 9, but gets" in shown
    assert "achieved: mean 2, sd 0.5" in shown and "VaR 99%" in shown


@pytest.mark.parametrize(
    "opinions",
    [
        ["{quantity: var, at: 0.5, between: [100, 500]}"],  # below the floor
        ["{quantity: share_above, at: 500, between: [0.1, 0.2]}"],
        ["{quantity: var, at: 0.9, between: [1e6, 2e6]}", "{quantity: var, at: 0.99, between: [1e4, 2e4]}"],
    ],
)
def test_impossible_opinions_are_refused_with_their_line(tmp_path, opinions):
    text = "models: {one: {components: [{family: pareto}]}}\nopinions:\n" + "".join(
        f"  - {one}\n" for one in opinions
    )
    with pytest.raises(InputError, match=r"run.yaml, line [45]: opinions.\d: .* cannot hold"):
        priors(config_with(tmp_path, text))


@pytest.mark.parametrize(
    ("prior", "reason"),
    [
        ("shape: {between: [3, 3]}", "must rise"),
        ("shape: {quantiles: {0.5: 9, 0.9: 2}}", "must rise"),
        ("shape: {between: [-1, 3]}", "above 0"),
        ("shape: {between: [1, 3], probability: 90}", "1"),
        ("shape: {normal: {mean: 3, sd: 1}}", "does not suit"),
        ("shape: {mean: 3}", "give both"),
        ("weight: {mean: 0.5, sd: 0.6}", "sd below 0.5"),
        ("shap: {fixed: 2}", "did you mean shape"),
    ],
)
def test_unsound_statements_are_refused_with_their_line(tmp_path, prior, reason):
    with pytest.raises(InputError, match=f"run.yaml, line 5: .*{reason}"):
        load_config(
            config_with(
                tmp_path,
                f"models:\n  one:\n    components:\n      - {{family: gamma, priors: {{{prior}}}}}\n",
            )
        )
