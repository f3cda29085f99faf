import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from lossmodel.config.reference import json_schema, reference_files

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", reference_files())
def test_the_generated_files_are_current(name):
    written = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert written == reference_files()[name], "run: python -m lossmodel.config.reference docs"


@pytest.mark.parametrize("name", ["motor.yaml", "danish.yaml"])
def test_an_editor_accepts_the_sample_configs_and_marks_a_typo(name):
    validator = jsonschema.Draft202012Validator(json_schema())
    settings = json.loads(json.dumps(YAML(typ="safe").load(ROOT / "configs" / name)))
    assert list(validator.iter_errors(settings)) == []
    settings["claims"]["treshold"] = 5
    assert not validator.is_valid(settings)
