import pytest

from lossmodel.config import config_from
from lossmodel.findings import InputError
from lossmodel.ingest import read_book


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes as a claims file. Keywords are settings under `claims`; `top` holds the others."""
    path = tmp_path_factory.mktemp("claims") / "claims.csv"

    def read(content, top=None, **claims):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_book(config_from({"claims": {"file": path, "amount": "amount"} | claims} | (top or {})))

    return read


@pytest.fixture(scope="session")
def losses(read):
    return lambda *given, **claims: [loss for part in read(*given, **claims).segments for loss in part.loss]


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(*given, **claims):
        with pytest.raises(InputError) as caught:
            read(*given, **claims)
        return str(caught.value)

    return refusal
