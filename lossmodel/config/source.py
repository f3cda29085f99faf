"""Where a table comes from, and how it spells its cells: for claims, exposure and policy profiles alike."""

import codecs
import os
import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from lossmodel.config.base import Section
from lossmodel.config.values import Text, Texts

VARIABLE = r"\$\{(\w+)\}"
FILE_KINDS = "A CSV, Excel, Parquet or JSON lines file"
SQLITE = "sqlite:///"
POSTGRES = r"postgres(ql)?(\+\w+)?://"


def beside_the_config(file: str, info: ValidationInfo) -> str:
    # Unlike pathlib, os.path leaves a name such as ~claims.csv alone.
    folder = (info.context or {}).get("folder", Path())
    return str((folder / os.path.expanduser(file)).resolve())  # noqa: PTH111


class Reading(Section):
    """The settings that every table has."""

    database: Text | None = Field(
        None,
        description="In place of `file`: `postgresql://user:${PASSWORD}@host/name` or `sqlite:///book.db`. "
        "`${NAME}` stands for an environment variable, which is where a password must be.",
    )
    query: Text | None = Field(None, description="The SELECT statement to run on `database`.")
    sheet: Texts = Field(
        [],
        description='A worksheet, a list of them, or `"*"` for every one that has the columns. '
        "Required when several have them.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark; required when every amount could be read both ways."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="The order of day, month and year; required when every date could be read two ways."
    )
    units: Literal["ones", "as_written"] | None = Field(
        None,
        description="Required when a header or title says that money is in thousands or millions. "
        "`ones` multiplies it out. `as_written` leaves it, so the config's amounts are in that unit too.",
    )
    delimiter: Literal[",", ";", "\t", "|"] | None = Field(
        None, description="What separates the cells of a text file. Detected when not given."
    )
    encoding: str | None = Field(
        None, description="The encoding of a text file, such as `cp1250`. Detected when not given."
    )

    @field_validator("database")
    @classmethod
    def _known_and_without_password(cls, url: str | None, info: ValidationInfo) -> str | None:
        """No message quotes the address, which may hold a password by mistake."""
        if url is None or re.fullmatch(VARIABLE, url):
            return url
        if url.startswith(SQLITE):
            path = url.removeprefix(SQLITE)
            return url if re.match(VARIABLE, path) else SQLITE + beside_the_config(path, info)
        if not re.match(POSTGRES, url):
            raise ValueError(
                "must begin with postgresql:// or sqlite:///. "
                "From another database, export a file or pass a data frame from Python"
            )
        passwords = re.findall(r"://[^:/]*:(.+)@", url) + re.findall(r"(?i)password=([^&]+)", url)
        if not all(re.fullmatch(VARIABLE, password) for password in passwords):
            raise ValueError(
                "holds a password, which every report's copy of the config would show. "
                "Write ${CLAIMS_PASSWORD} in its place, and set that environment variable"
            )
        return url

    @field_validator("sheet", mode="before")
    @classmethod
    def _none_for_no_sheet(cls, sheet: object) -> object:
        return [] if sheet is None else sheet

    @field_validator("decimal", mode="before")
    @classmethod
    def _mark_by_name(cls, mark: object) -> object:
        return "point" if mark == "." else "comma" if mark == "," else mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "text".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252") from None
        return encoding and codecs.lookup(encoding).name

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.database and getattr(self, "file", None):
            raise ValueError("has both file and database. Remove one")
        if bool(self.database) != bool(self.query):
            raise ValueError("database and query go together. Add the other")
        return self


class SideSource(Reading):
    """A table beside the claims: one file or one query."""

    file: Text | None = Field(
        None, description=f"{FILE_KINDS}, relative to the config file. Required without `database`."
    )

    @field_validator("file")
    @classmethod
    def _beside_the_config(cls, file: str | None, info: ValidationInfo) -> str | None:
        return file and beside_the_config(file, info)

    @model_validator(mode="after")
    def _some_source(self) -> Self:
        if not (self.file or self.database):
            raise ValueError("needs file, or database and query")
        return self
