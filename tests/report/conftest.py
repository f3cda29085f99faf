import pytest

from lossmodel.report import write_report
from lossmodel.report.changes import with_changes
from tests.report import runs
from tests.report.books import HOSTILE, renamed


@pytest.fixture(scope="session")
def book():
    return runs.book()


@pytest.fixture(scope="session")
def reinsured():
    return runs.reinsured()


@pytest.fixture(scope="session")
def heavy():
    return runs.heavy()


@pytest.fixture(scope="session")
def failed():
    return runs.failed()


@pytest.fixture(scope="session")
def immature():
    return runs.immature()


@pytest.fixture(scope="session")
def hostile(book):
    run = book.run.model_copy(update={"name": '</style>"; } <script>alert(1)</script>'})
    named = renamed(book, HOSTILE).model_copy(update={"run": run})
    return with_changes(named, renamed(book, HOSTILE[:-1]))


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The folder of some results' files, written once."""
    folders = {}

    def folder_of(results):
        if id(results) not in folders:
            folders[id(results)] = results, tmp_path_factory.mktemp("report")
            write_report(*folders[id(results)])
        return folders[id(results)][1]

    return folder_of
