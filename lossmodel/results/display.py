"""What lets a result show itself. The notebook's libraries load only when one does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Displayed:
    def summary(self) -> "DataFrame":
        """A pandas frame: a fit's estimates, a segment's candidates, or a book's headline figures."""
        return import_module("lossmodel.notebook.frames").summary(self)

    def plot(self, *titles: str) -> "Figure":
        """The report's charts in a matplotlib figure: all, or those with one of these words in the title."""
        return import_module("lossmodel.notebook.plots").figure(self, titles)

    def _repr_html_(self) -> Any:
        return import_module("lossmodel.notebook.frames").html(self)
