from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lossmodel.aggregate.years import Years
from lossmodel.config import config_from
from lossmodel.config.programme import TowerLayer
from lossmodel.config.segment_names import SegmentNames
from lossmodel.findings import InputError
from lossmodel.reinsurance.programme import cede, reinstated
from tests.reinsurance.books import covers_of

NAMES = ["a", "b", "c"]
amounts, shares = st.floats(0.1, 30), st.floats(0.05, 1)
segments = st.none() | st.lists(st.sampled_from(NAMES), min_size=1, unique=True)
per = st.sampled_from(["claim", "event"])
quick = settings(max_examples=60, deadline=None, derandomize=True)


@st.composite
def towers(draw):
    layers, attachment = [], draw(st.floats(0, 5))
    for place in range(draw(st.integers(1, 3))):
        terms = st.fixed_dictionaries(
            {"limit": amounts, "share": shares},
            optional={"aggregate_deductible": amounts, "reinstatements": st.lists(shares, max_size=3)},
        )
        layers.append({"name": f"layer {place}", "attachment": attachment, **draw(terms)})
        attachment += layers[-1]["limit"]
    return {"tower": layers, "per": draw(per), "segments": draw(segments)}


def step_of(kind, **terms):
    treaty = st.fixed_dictionaries({"name": st.just(kind), "share": shares, **terms})
    return st.fixed_dictionaries({kind: treaty, "segments": segments})


programmes = st.lists(
    towers() | step_of("quota_share") | step_of("stop_loss", attachment=amounts, limit=amounts),
    min_size=1,
    max_size=4,
)


def years_of(year, occurrence, segment, amount, small):
    years = Years(small, *map(np.array, (year, occurrence, segment, amount)), np.ones(len(year)))
    return replace(years, totals=small + years.by_segment(years.amount, np.arange(len(year))))


def random_years(seed):
    rng = np.random.default_rng(seed)
    year = np.repeat(np.arange(40), rng.poisson(4, 40))
    occurrence = np.repeat(np.arange(len(year)), rng.geometric(0.6, len(year)))
    sizes = 4 * rng.pareto(1.2, len(occurrence))
    return years_of(
        year[occurrence], occurrence, rng.integers(3, size=len(sizes)), sizes, rng.random((3, 40))
    )


@quick
@given(programmes, st.integers(0, 99))
def test_ceded_plus_net_is_gross_and_no_treaty_pays_beyond_its_limits(programme, seed):
    gross, covers = random_years(seed), covers_of(programme, NAMES)
    recoveries, net = cede(covers, gross)
    assert sum(recoveries) + net.totals == pytest.approx(gross.totals)
    assert (net.amount <= gross.amount).all()
    assert (net.by_segment(net.amount, np.arange(len(net.year))) <= net.totals + 1e-9).all()
    treaties = [(cover, treaty) for cover in covers for treaty in cover.step.treaties]
    for (cover, treaty), paid in zip(treaties, recoveries, strict=True):
        assert (paid >= 0).all() and not paid[~cover.segments].any()
        most = treaty.yearly_limit
        if cover.step.tower:
            units = gross.occurrence_year if cover.step.per == "event" else gross.year
            most = np.minimum(most, treaty.limit * np.bincount(units, minlength=len(gross)))
        assert (paid.sum(axis=0) <= treaty.share * most + 1e-9).all()


@quick
@given(amounts, amounts, amounts, shares, per, programmes, st.integers(0, 99))
def test_splitting_a_layer_with_no_aggregate_terms_changes_nothing(
    start, lower, upper, share, per, after, seed
):
    def left(*layers):
        tower = [{"name": "x", "attachment": low, "limit": width, "share": share} for low, width in layers]
        return cede(covers_of([{"tower": tower, "per": per}, *after], NAMES), random_years(seed))[1].totals

    assert left((start, lower), (start + lower, upper)) == pytest.approx(
        left((start, lower + upper)), abs=1e-9
    )


def test_a_year_worked_by_hand():
    """Claims of 18, 25, 30 and 14 lose 8, 10, 10 and 4 to 10 xs 10. The first 5 are deducted, and 20 paid."""
    gross = years_of([0] * 4, range(4), [0, 1, 0, 1], [18.0, 25, 30, 14], np.array([[13.0], [0]]))
    layer = {"name": "x", "attachment": 10, "limit": 10, "aggregate_deductible": 5, "reinstatements": [0.5]}
    programme = [
        {"tower": [layer | {"share": 0.5}]},
        {"quota_share": {"name": "q", "share": 0.2}, "segments": ["a"]},
        {"stop_loss": {"name": "s", "attachment": 70, "limit": 5}},
    ]
    (tower, quota, stop), net = cede(covers_of(programme, ["a", "b"]), gross)
    assert tower[:, 0] == pytest.approx([(3 + 7) / 2, 10 / 2])
    assert quota[:, 0] == pytest.approx([0.2 * (61 - 5), 0])
    assert (stop.sum(), net.totals.sum()) == pytest.approx((5, 100 - 10 - 11.2 - 5))


def test_an_event_is_one_loss_to_a_tower_per_event_and_a_group_of_claims_is_many_to_one_per_claim():
    gross = years_of([0] * 3, [0, 0, 1], [0, 1, 0], [9.0, 3, 4], np.zeros((2, 1)))

    def paid(years, per):
        tower = [{"name": "x", "attachment": 2, "limit": 8}]
        return cede(covers_of([{"tower": tower, "per": per}], ["a", "b"]), years)[0][0][:, 0]

    assert paid(gross, "event") == pytest.approx([6 + 2, 2])
    assert paid(gross, "claim") == pytest.approx([7 + 2, 1])
    assert paid(replace(gross, count=np.array([3.0, 1, 1])), "claim") == pytest.approx([3 + 2, 1])


def test_reinstatements_are_paid_in_their_order_and_pro_rata():
    layer = TowerLayer(name="x", attachment=5, limit=10, share=0.8, reinstatements=[0, 1, 0.5])
    assert reinstated(layer, 0.8 * np.array([0, 10, 14, 25, 30, 40])) == pytest.approx(
        [0, 0, 0.4, 1.25, 1.5, 1.5]
    )


LAYER = {"name": "x", "attachment": 1, "limit": 2}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"programme": [{"tower": [LAYER, LAYER | {"name": "y", "attachment": 2}]}]}, "'x' and 'y' overlap"),
        ({"programme": [{"tower": [LAYER]}, {"stop_loss": LAYER}]}, "2 treaties are named 'x'"),
        ({"programme": [{"tower": [LAYER], "stop_loss": LAYER}]}, "exactly one of"),
        ({"programme": [{"tower": [LAYER | {"share": 80}]}]}, "Did you mean 80%"),
        ({"programme": [{"tower": [LAYER | {"reinstatements": [100]}]}]}, "Write it like 100%"),
        ({"programme": [{"tower": [LAYER | {"reinstatements": [], "aggregate_limit": 4}]}]}, "limit of 2"),
        ({"programme": [{"stop_loss": LAYER, "segments": ["fier"]}]}, "Did you mean 'fire'"),
        ({"dependence": {"copula": "t", "rank_correlation": 0.3}}, "df goes with the t copula"),
        ({"dependence": {"copula": "gumbel", "rank_correlation": -0.1}}, "0 or more"),
        ({"dependence": {"rank_correlation": -0.6}}, "impossible for 3 segments"),
        ({"dependence": {"rank_correlation": {"fire": {"motor": 0.9, "marine": 0.9}}}}, "semi-definite"),
        (
            {"dependence": {"rank_correlation": [["fire", "motor", 0.1], ["Motor", "fire", 0.2]]}},
            "cannot also",
        ),
        ({"dependence": {"rank_correlation": {"fire": {"aviation": 0.1}}}}, "'aviation' is not a segment"),
    ],
)
def test_terms_that_cannot_be_meant_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        SegmentNames(
            config_from({"claims": {"amount": "x"}, **settings}), ["fire", "motor", "marine"]
        ).check()
