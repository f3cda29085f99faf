"""Claims and exposure from SQLite, and from a PostgreSQL server that these tests start on loopback."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from contextlib import closing
from datetime import date
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from lossmodel.config import config_from, load_config
from lossmodel.findings import InputError
from lossmodel.ingest import read_book
from tests.pipeline.sites import KERNELS

PASSWORD = "p@ss/w:rd%41#?xyzzy"
TABLES = """
create table claims (ref integer, day date, line text, paid numeric(12, 3));
insert into claims values (1, '2020-03-04', 'motor', 1.234), (2, '2020-09-30', 'motor', 250),
    (3, '2020-06-01', 'fire 5%', 70.125), (4, null, null, null);
create table policies (year integer, vehicles real);
insert into policies values (2020, 400.5);
"""
CLAIMS = {"query": "select * from claims;", "amount": "paid", "date": "day", "segment": "line"}


@pytest.fixture(scope="module")
def server():
    """Its port. PostgreSQL does not run as root, so root lends it a folder and the account `nobody`."""
    found = [*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    assert found, "these tests need PostgreSQL's server programs: apt-get install postgresql"
    programs, user = Path(found[0]).resolve().parent, "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "pricing", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            execute(port, TABLES)
            yield port
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def execute(port, statements):
    with psycopg.connect(
        host="127.0.0.1", port=port, user="pricing", password=PASSWORD, dbname="postgres"
    ) as link:
        link.execute(statements)


@pytest.fixture
def postgres(server, monkeypatch):
    monkeypatch.setenv("CLAIMS_PASSWORD", PASSWORD)
    return f"postgresql://pricing:${{CLAIMS_PASSWORD}}@127.0.0.1:{server}/postgres"


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "book #1 %20.db")) as link:
        link.executescript(TABLES)
    return f"sqlite:///{path}"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def book_of(database, **claims):
    return read_book(config_from({"claims": {"database": database} | CLAIMS | claims}))


def failure(database, **claims):
    """All that a log could show of the error."""
    with pytest.raises(InputError) as caught:
        book_of(database, **claims)
    text, error = "", caught.value
    while error:
        text, error = text + "".join(traceback.format_exception_only(error)), error.__context__
    assert "xyzzy" not in text
    return str(caught.value)


def test_claims_and_exposure(database):
    exposure = {
        "database": database,
        "query": "select * from policies",
        "amount": "vehicles",
        "period": "year",
    }
    config = config_from({"claims": {"database": database} | CLAIMS, "exposure": exposure})
    book = read_book(config)
    assert {part.segment: list(part.loss) for part in book.segments} == {
        "fire 5%": [70.125],
        "motor": [1.234, 250],
    }
    assert book.segments[0].date.tolist() == [date(2020, 6, 1)]
    assert book.exposure["motor"].forecast == 400.5
    assert [source.file for source in book.sources] == ["claims query", "exposure query"]
    assert "xyzzy" not in config.as_yaml() + repr(config) + repr(book)


def test_a_query_is_sent_as_written(database):
    query = "select paid from claims where line like 'fire%' and ':x' <> '?' -- 100%"
    assert book_of(database, query=query, date=None, segment=[]).reconciliation.total == 70.125


def test_the_hash_and_the_claims_follow_the_rows_and_not_their_order(database):
    first, shuffled, changed = (
        book_of(database, query=f"select * from claims {clause}")
        for clause in ("", "order by paid desc", "where ref > 1")
    )
    assert first.sources == shuffled.sources != changed.sources
    assert list(first.segments[1].loss) == list(shuffled.segments[1].loss)


@pytest.mark.parametrize(
    "query",
    [
        "delete from claims",
        "delete from claims returning *",
        "select * from claims; commit; delete from claims; commit",
        "with gone as (delete from claims returning *) select * from gone",
        "drop table claims",
    ],
)
def test_no_query_changes_the_database(database, query):
    assert "claims.query" in failure(database, query=query)
    assert book_of(database).reconciliation.used == 3


def test_a_function_cannot_write_either(postgres, server):
    execute(server, "create function wipe() returns int as 'delete from claims returning 1' language sql")
    assert "read-only" in failure(postgres, query="select wipe() as paid")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select * from claim_s", "claim_s"),
        ("select * from claims where ref < 0", "has no rows"),
        ("select ref, day, line from claims", "has no column 'paid'"),
        ("select day, line, 'soon' as paid from claims", "'soon' in 'paid' is not an amount"),
    ],
)
def test_a_bad_query_is_named(database, query, cause):
    assert cause in failure(database, query=query)


def test_a_connection_that_is_lost_midway_gives_no_claims(postgres):
    query = """select n as paid, case when n = 60000 then pg_terminate_backend(pg_backend_pid()) end
        from generate_series(1, 70000) as n"""
    assert "claims.database: the connection was lost" in failure(postgres, query=query, date=None, segment=[])


def test_a_wrong_or_missing_password(postgres, monkeypatch):
    monkeypatch.setenv("CLAIMS_PASSWORD", "xyzzy")
    assert "password authentication failed" in failure(postgres)
    monkeypatch.delenv("CLAIMS_PASSWORD")
    assert "CLAIMS_PASSWORD is not set" in failure(postgres)


def test_a_server_that_does_not_answer_is_given_up(monkeypatch):
    monkeypatch.setenv("CLAIMS_PASSWORD", PASSWORD)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = (
            f"postgresql://a:${{CLAIMS_PASSWORD}}@127.0.0.1:{silent.getsockname()[1]}/b?connect_timeout=2"
        )
        assert "cannot connect" in failure(address)


def test_the_whole_address_may_come_from_the_environment(postgres, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", postgres.replace("${CLAIMS_PASSWORD}", quote(PASSWORD, safe="")))
    assert book_of("${WAREHOUSE}").reconciliation.used == 3
    monkeypatch.setenv("WAREHOUSE", postgres.replace("${CLAIMS_PASSWORD}", PASSWORD))
    assert "is not an address" in failure("${WAREHOUSE}")


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://a:xyzzy@127.0.0.1/b",
        "postgresql://127.0.0.1/b?password=xyzzy",
        "oracle://a:xyzzy@127.0.0.1",
    ],
)
def test_a_password_in_the_config_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match=r"claims\.database") as caught:
        config_from({"claims": {"database": address} | CLAIMS})
    assert "xyzzy" not in "".join(traceback.format_exception(caught.value))


def test_sqlite_is_found_beside_the_config_and_never_created(tmp_path):
    with closing(sqlite3.connect(tmp_path / "book.db")) as link:
        link.executescript("create table t (paid); insert into t values (1.234), ('2.5'), (7), (null);")
    path = tmp_path / "claims.yaml"
    path.write_text("claims: {database: 'sqlite:///book.db', query: select * from t, amount: paid}")
    assert read_book(load_config(path)).reconciliation.total == 10.734
    assert "found no file" in failure(f"sqlite:///{tmp_path}/other.db")
    assert not (tmp_path / "other.db").exists()


@pytest.mark.slow
def test_runs_from_the_warehouse_leak_no_password_and_keep_the_last_report(postgres, server, tmp_path):
    amounts = "select exp(7 + sin(n) + cos(7 * n) + sin(n * n)) as paid from generate_series(1, 200) n"
    execute(server, f"create table losses as {amounts}")
    (tmp_path / "book.yaml").write_text(
        f"claims: {{database: '{postgres}', query: select * from losses, amount: paid}}\n"
        "models: {m: {components: [{family: lognormal}]}}"
    )
    homes = {"PREFECT_HOME": str(tmp_path / "prefect"), "LOSSMODEL_CACHE": str(tmp_path / "cache")}
    homes["NUMBA_CACHE_DIR"] = str(KERNELS)

    def run():
        command = [Path(sys.executable).with_name("lossmodel"), "run", "book.yaml", "--workers", "1"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | homes, capture_output=True, text=True)
        assert "xyzzy" not in done.stdout + done.stderr
        return done.returncode, done.stdout + done.stderr

    assert run()[0] == 0
    execute(server, "update losses set paid = paid where paid < 1000")  # which moves those rows to the end
    code, output = run()
    assert code == 0 and "0 new" in output
    reports = sorted(tmp_path.glob("reports/book/*/report.html"))
    execute(server, "drop table losses")
    code, output = run()
    assert code == 2 and "claims.query" in output
    assert sorted(tmp_path.glob("reports/book/*/report.html")) == reports
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"xyzzy" in file.read_bytes()]


def test_a_slow_query_can_be_bounded(postgres):
    bounded = postgres + "?options=-c statement_timeout=100"
    assert "statement timeout" in failure(bounded, query="select pg_sleep(60) as paid")
