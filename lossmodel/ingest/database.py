"""The rows of a query, over a connection that cannot write. No message holds a password."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import polars as pl
from sqlalchemy import URL, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from lossmodel.config import limits
from lossmodel.config.source import POSTGRES, SQLITE, VARIABLE
from lossmodel.ingest.frames import python_column

_BATCH = 50_000
# Defaults that the address may overrule. A server that has gone silent is given up within a minute.
_PATIENCE = {
    "connect_timeout": "20",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
    "application_name": "lossmodel",
}


class QueryFailed(Exception):
    """The key at fault, `database` or `query`, and what went wrong."""


def fetch(database: str, query: str) -> tuple[list[str], pl.DataFrame]:
    """The names of the query's columns, and its rows under the names "0", "1", ..."""
    url, key = _url(database), "database"
    try:
        with create_engine(url, poolclass=NullPool).connect() as connection:
            key = "query"
            if url.get_backend_name() == "sqlite":
                connection.exec_driver_sql("PRAGMA query_only = ON")
            # A cursor on the server takes one SELECT and nothing else, and sends its rows in batches.
            result = connection.execution_options(
                postgresql_readonly=True, stream_results=True, no_parameters=True
            ).exec_driver_sql(query)
            if not result.returns_rows:
                raise QueryFailed(key, "gives no rows. Write one SELECT statement")
            header, batches = list(result.keys()), []
            for rows in result.partitions(_BATCH):
                columns = zip(*rows, strict=True)
                batches.append(
                    pl.DataFrame({str(n): python_column(cells) for n, cells in enumerate(columns)})
                )
                if len(batches) * _BATCH > limits.MAX_ROWS:
                    break
    except DBAPIError as error:
        said = " ".join(str(error.orig).split("\n")[0].split()).rstrip(".")
        for secret in filter(None, [url.password, *url.normalized_query.get("password", ())]):
            said = said.replace(secret, "***")
        if key == "database":
            problem = f"cannot connect: {said}. Check the address, the password and that the server is up"
        elif error.connection_invalidated:
            key, problem = "database", f"the connection was lost: {said}. Run again once the server is back"
        else:
            problem = f"failed: {said}. It must be one SELECT statement that the account may run"
    else:
        empty = pl.DataFrame(schema=dict.fromkeys(map(str, range(len(header))), pl.Null))
        return header, pl.concat([empty, *batches], how="vertical_relaxed")
    # Outside the handler, so that the driver's error, which holds the address, is not chained to ours.
    raise QueryFailed(key, problem)


def _url(database: str) -> URL:
    if missing := [name for name in re.findall(VARIABLE, database) if name not in os.environ]:
        raise QueryFailed("database", f"the environment variable {missing[0]} is not set. Set it")
    whole = re.fullmatch(VARIABLE, database)
    address = os.environ[whole[1]] if whole else database

    def expanded(spell: Callable[[str], str]) -> str:
        return address if whole else re.sub(VARIABLE, lambda name: spell(os.environ[name[1]]), address)

    if address.startswith(SQLITE):
        if not (path := Path(expanded(str).removeprefix(SQLITE))).is_file():
            raise QueryFailed("database", f"found no file {path}. Paths are relative to the config file")
        return URL.create("sqlite", database=path.resolve().as_uri(), query={"mode": "ro", "uri": "true"})
    # In a variable that is one part of the address, characters such as @ and / are plain text.
    text = expanded(lambda value: quote(value, safe=":"))
    # After a second @, part of a password would be taken for the host, and be sent to a name server.
    if re.match(POSTGRES, text) and text.count("@") <= 1:
        with suppress(ArgumentError, ValueError):
            url = make_url(text)
            return url.set(drivername="postgresql+psycopg", query=_PATIENCE | dict(url.query))
    raise QueryFailed(
        "database",
        "is not an address like postgresql://user:${PASSWORD}@host:5432/name. Write an @ in a name as %40",
    )
