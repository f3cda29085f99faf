"""Simulated years as tables, for an outside capital model."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lossmodel.arrays import Floats

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class YearLosses:
    """All years are equally likely, and in no order. They are numbered from 1."""

    segments: list[str]
    gross: Floats = field(compare=False)  # (segments, years)
    net: Floats = field(compare=False)  # after recoveries and reinstatement premiums
    # `year`, `event`, `segment`, `gross`, `net` and `claims`, in the order of time
    large_claims: "pl.DataFrame | None" = field(default=None, compare=False)

    def frame(self) -> "pl.DataFrame":
        """A row for each year and segment: `year`, `segment`, `gross` and `net`."""
        import polars as pl  # every fit loads the results' models, and polars starts threads

        count, years = self.gross.shape
        return pl.DataFrame(
            {
                "year": np.repeat(np.arange(1, years + 1), count),
                "segment": pl.Series(self.segments).gather(np.tile(np.arange(count), years)),
                "gross": self.gross.T.ravel(),
                "net": self.net.T.ravel(),
            }
        )

    def write(self, folder: str | Path) -> None:
        """Write year_losses.parquet, and large_claims.parquet if the config asked for them."""
        for name, table in (("year_losses", self.frame()), ("large_claims", self.large_claims)):
            if table is not None:
                with (Path(folder) / f"{name}.parquet").open("wb") as file:
                    table.write_parquet(file)
