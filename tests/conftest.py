import os
from pathlib import Path

import pytest

os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"


@pytest.fixture(scope="session")
def public_claims():
    folder = os.environ.get("LOSSMODEL_PUBLIC_CLAIMS")
    if not folder:
        pytest.skip("set LOSSMODEL_PUBLIC_CLAIMS to the folder of public claim files")
    return Path(folder)
