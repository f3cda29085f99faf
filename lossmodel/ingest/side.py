"""A table beside the claims, such as exposure or a policy profile, read as a claims file is."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from lossmodel.config import Config
from lossmodel.config.claims import ClaimSettings
from lossmodel.config.origin import Keys, Problem
from lossmodel.config.source import Reading, SideSource
from lossmodel.findings import Finding, InputError
from lossmodel.ingest import sources
from lossmodel.ingest.columns import Columns
from lossmodel.ingest.rows import LIVE, read_rows
from lossmodel.ingest.segments import name_segments


class SideTable:
    """`keys` are those of its section in the config. Its header has the column `amount` and the `others`."""

    def __init__(
        self, config: Config, keys: Keys, settings: SideSource, amount: str, others: Sequence[str] = ()
    ) -> None:
        self._config, self._keys = config, keys
        shared = {key: getattr(settings, key) for key in Reading.model_fields}
        self._settings = ClaimSettings(amount=[amount], rows="claims").model_copy(
            update=shared | {"match_case": config.claims.match_case}
        )
        if settings.file and not Path(settings.file).is_file():
            problem = f"found no file {settings.file}. Paths are relative to the config file"
            raise config.origin.refusal([Problem((*keys, "file"), problem)])
        with self._in_own_words():
            if settings.file:
                path = Path(settings.file)
                opened = sources.open_file(path, path.name, self._settings, [amount, *others])
            else:
                opened = sources.open_query(config, keys, settings)
            self._tables, self.source = opened.tables, opened.source()
        self.names = [table.name for table in self._tables]  # of each `source`, for `refuse_rows`

    @property
    def findings(self) -> list[Finding]:
        return [finding for table in self._tables for finding in table.findings]

    def has(self, column: str) -> bool:
        return any(table.positions(column) for table in self._tables)

    def rows(self, settings: dict[str, str] | None = None, **layout: Any) -> pl.DataFrame:
        """The rows that hold data, as `ingest.rows` describes them, with `segment` where the layout has one.

        `layout` says what the columns hold, in the keys of `claims`. `settings` gives, for a column, the key
        of this section that names it. The claims' filters apply where the table has their columns.
        """
        claims = self._config.claims
        for key in ("keep", "drop"):
            layout[key] = {name: values for name, values in getattr(claims, key).items() if self.has(name)}
        own = self._settings.model_copy(update=layout)
        config = self._config.model_copy(update={"claims": own, "segments": {}})
        columns = Columns.of(config)
        named = {name: (*self._keys, *filter(None, [(settings or {}).get(name)])) for name in columns.named}
        columns = replace(
            columns, named=named, money=[name for name in columns.money if name not in own.amount]
        )
        with self._in_own_words():
            parts = [read_rows(table, n, config, columns).rows for n, table in enumerate(self._tables)]
        # A row with neither an amount nor a period is a note.
        unfilled = (pl.col("reason") == "empty") & (pl.col("first").is_not_null() if own.date else True)
        return name_segments(pl.concat(parts), config)[0].filter(LIVE | unfilled)

    @contextmanager
    def _in_own_words(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            section = ".".join(map(str, self._keys))
            keys = rf"\bclaims(?=\.({'|'.join(Reading.model_fields)})\b)"
            raise InputError(re.sub(keys, section, str(error))) from None
