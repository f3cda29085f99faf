"""The manual's examples run."""

import re
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

from lossmodel import analyse, load_config
from tests.support import body_and_tail, results_of

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["var"].low < np.exp(8 + 1.2 * 2.326) < names["var"].high
    assert (tmp_path / "report.html").exists()


def test_the_priors_page():
    settings = {}
    for block in blocks("priors.md", "yaml"):
        settings |= YAML(typ="safe").load(block)
    results = results_of(body_and_tail(np.random.default_rng(1), 1000), **settings)
    [segment] = results.segments
    assert segment.fit().converged and len(results.study.rows) == 6
    assert {fit.model for fit in segment.fits} == {"body_and_tail", *settings["baselines"]}
    assert None not in segment.fit().estimate("var", 0.99).point_estimates.values()
    assert len(segment.priors.statements) == 9


@pytest.mark.parametrize("name", ["two_student_t", "two_normals"])
def test_the_textbook_configs_recover_their_truth(name):
    config = load_config(ROOT / "configs" / f"{name}.yaml")
    fit = analyse(config.model_copy(update={"study": None})).segments[0].fit()
    for k, component in enumerate(config.study.truth):
        for parameter, true in component.parameters.items():
            found = fit.estimate(f"components.{k}.{parameter}")
            assert abs(found.value - true) < 3.5 * found.sd


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
