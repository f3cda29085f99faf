import pytest

from lossmodel.config import load_config
from lossmodel.findings import InputError


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        path = tmp_path / "book.yaml"
        path.write_bytes(text.encode(encoding))
        return load_config(path)

    return load


@pytest.fixture
def errors(load, tmp_path):
    """The lines of the refusal, each from its line number on."""

    def errors(text):
        with pytest.raises(InputError) as caught:
            load(text)
        lines = str(caught.value).splitlines()
        assert all(line.startswith(str(tmp_path / "book.yaml")) for line in lines)
        return [line.partition("book.yaml")[2].removeprefix(", ") for line in lines]

    return errors
