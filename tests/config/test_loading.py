import contextlib
import pickle
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lossmodel.config import config_from, load_config
from lossmodel.findings import InputError

LEAST = "claims:\n  file: claims.csv\n  amount: paid\n"
FULL = """\
name: motor
currency: NO
seed: 1_000
claims:
  file: [../data/motor.csv, "more/*.xlsx"]
  amount: [paid, 2020]
  date: loss_date
  segment: line
  threshold: 2.5e4
  deductible: excess
  basis: payment
  limit: 1_000_000
  id: id
  exclude: [{ids: [007, 1.10, 12E3], reason: "fraud: proven"}]
  trend: {to: 2027-07-01, index: {2026: 100, 2027: 104.5}}
experience: {from: 2017, to: 2026-06-30}
models:
  body_and_tail: &usual
    components:
      - family: gamma
      - family: student_t
        priors:
          df: {between: [3, 8], probability: 90%}
          scale: {mean: 5000, sd: 2000}
          location: {quantiles: {0.5: 10000, 0.9: 30000}}
  known:
    <<: *usual
    weights: [0.9, 0.1]
select: known
baselines:
  exponential:
    priors:
      rate: {mean: 0.0002, sd: 0.0001}
  pareto:
measures:
  levels: [0.5, 99%, 99.9%]
  limits: [100000, 1e6]
  layers: [{limit: 4000000, attachment: 1000000}]
  losses:
    prudent: {kind: linear, under: 3, over: 1}
segments:
  01:
    claims: {threshold: null, limit: cap}
    models: {one: {components: [{family: pareto}]}}
    select: null
    measures: {levels: [0.9]}
study: {sizes: [200, 2e3, 20_000]}
schedule: {cron: "0 6 1 * *", timezone: Europe/Madrid}
"""


def test_only_the_file_and_the_amount_are_required(load, tmp_path):
    config = load(LEAST)
    assert (config.name, config.seed, config.models) == ("book", 1, None)
    assert config.claims.file == [str(tmp_path / "claims.csv")]


def test_values_mean_what_an_actuary_means(load):
    config = load(FULL)
    assert (config.currency, config.seed, config.study.sizes) == ("NO", 1000, [200, 2000, 20000])
    assert (config.claims.threshold, config.claims.limit, config.claims.deductible) == (25000, 1e6, "excess")
    assert (config.measures.levels, config.measures.limits) == ([0.5, 0.99, 0.999], [1e5, 1e6])
    assert (config.claims.amount, config.claims.exclude[0].ids) == (["paid", "2020"], ["007", "1.10", "12E3"])
    assert (config.experience.start, config.experience.end) == (2017, date(2026, 6, 30))
    assert config.models["known"].components == config.models["body_and_tail"].components


def test_a_segment_overrides_only_what_it_names(load):
    config = load(FULL)
    own = config.for_segment("01")
    assert (own.claims.threshold, own.claims.limit, own.claims.basis) == (None, "cap", "payment")
    assert (list(own.models), own.select, own.baselines) == (["one"], None, config.baselines)
    assert (own.measures.levels, own.measures.limits) == ([0.9], [1e5, 1e6])
    assert config.for_segment("other") == config.model_copy(update={"segments": {}})


@pytest.mark.parametrize("text", [LEAST, FULL], ids=["least", "full"])
def test_the_resolved_config_loads_again_from_another_folder(load, tmp_path, text):
    config = load(text)
    copy = tmp_path / "run" / "config.yaml"
    copy.parent.mkdir()
    copy.write_text(config.as_yaml(), encoding="utf-8")
    assert load_config(copy).for_segment("01") == config.for_segment("01")
    assert load_config(copy).as_yaml() == config.as_yaml()
    assert pickle.loads(pickle.dumps(config)) == config


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows(load, encoding):
    assert load(f"{LEAST}  segment: Région\n".replace("\n", "\r\n"), encoding).claims.segment == ["Région"]


def test_all_errors_come_at_once_with_line_and_suggestion(errors):
    text = f"""{LEAST}\
  treshold: 5
  deductible: 500
  amount: again
measures:
  levels: [0.9, 99.5]
models:
  m:
    components:
      - family: gama
        prior: {{}}
limit: 5
schedule: {{cron: "0 25 * * *", timezone: Europe/Madird}}
"""
    expected = [
        ("line 4: claims.treshold", "Did you mean 'threshold'?"),
        ("line 5: claims.deductible", "basis: ground_up"),
        ("line 6: claims.amount", "twice, here and on line 3"),
        ("line 8: measures.levels.1", "Did you mean 99.5% or 0.995?"),
        ("line 12: models.m.components.0.family", "gamma"),
        ("line 13: models.m.components.0.prior", "Did you mean 'priors'?"),
        ("line 14: limit", "belongs under claims"),
        ("line 15: schedule.cron", "bad hour"),
        ("line 15: schedule.timezone", "Did you mean 'Europe/Madrid'?"),
    ]
    for line, (place, hint) in zip(errors(text), expected, strict=True):
        assert line.startswith(place) and hint in line


@pytest.mark.parametrize(
    ("addition", "hint"),
    [
        ("  threshold: 25,000", "1_000_000"),
        ("  threshold: 25.000", "Write 25 or 25000"),
        ("  threshold: 5%", "amount of money"),
        ("  threshold: .inf", "expected a number"),
        ("  threshold: -5", "signed"),
        ("  limit: 1,000,000", "1_000_000"),
        ("  limit: 1e999", "finite"),
        ("  limit: 0", "must be above 0"),
        ("  basis: ground-up", "Did you mean 'ground_up'?"),
        ("  rows: transactions", "claims.id"),
        ("  trend: {to: 2026, rate: 4}", "Did you mean 4%?"),
        ("  trend: {to: 2026, rate: 4%}", "claims.date"),
        ("  encoding: ansii", "not an encoding"),
        ("experience: {from: 2020, to: 2019}", "Swap"),
        ("experience: {from: 2020, to: 31/12/2021}", "2024-12-31"),
        ("experience: {from: 2020, to: 2021}", "claims.date"),
        ("measures: {limits: [250,000]}", "250_000"),
        ("measures: {levels: 0.99}", "square brackets"),
        ("select: paretto", "Did you mean 'pareto'?"),
        ("name: ../x", "cannot name a folder"),
        ("segments: {a: {claims: {deductible: 5}}}", "segments.a.claims.deductible: needs claims.basis"),
        ("segments: {a: {measurs: {}}}", "Did you mean 'measures'?"),
        ("models: {m: {components: [" + "{family: gamma}, " * 99 + "]}}", "at most 20"),
        ("\tseed: 1", "not valid YAML"),
    ],
    ids=lambda text: text[:30],
)
def test_one_mistake(errors, addition, hint):
    assert errors(f"{LEAST}{addition}\n")[0].startswith("line 4: ")
    assert hint in errors(f"{LEAST}{addition}\n")[0]


def test_signed_data_allow_only_signed_families(errors):
    models = "models:\n  m:\n    components:\n      - family: normal\n      - family: gamma\n"
    (line,) = errors(f"{LEAST}  signed: true\n{models}")
    assert line.startswith("line 9") and "gamma cannot fit signed data" in line


@pytest.mark.parametrize(
    ("text", "hint"),
    [("", "claims: is required"), ("claims: {amount: a}", "claims.file"), ("a,b\n1,2\n", "lossmodel init")],
)
def test_files_that_are_not_yet_a_config(errors, text, hint):
    assert hint in errors(text)[0]


def test_runaway_configs_are_refused(errors):
    doubling = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
    assert "aliases" in errors(doubling)[0]
    assert "aliases" in errors("a: &a [*a]\n")[0]
    assert "2 MB" in errors("#" * 2**22)[0]


def test_a_dict_is_held_to_the_same_rules():
    with pytest.raises(InputError, match=r"claims\.segmnt: unknown key\. Did you mean 'segment'"):
        config_from({"claims": {"amount": "paid", "segmnt": "line"}})


@settings(
    max_examples=100,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.integers(0, len(FULL)), st.integers(0, 30), st.text("a1 :-[]{},&*!%?<~'\"\n\t\0", max_size=6))
def test_any_damage_gives_a_config_or_a_clear_error(load, start, length, damage):
    with contextlib.suppress(InputError):
        config = load(FULL[:start] + damage + FULL[start + length :])
        assert load(config.as_yaml()).as_yaml() == config.as_yaml()


def test_a_fault_of_the_whole_config_is_an_input_error():
    with pytest.raises(InputError, match="needs components"):
        config_from({"claims": {"amount": "paid"}, "models": {"spliced": {"tail": {}}}})
