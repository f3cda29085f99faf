"""The numbers behind the charts."""

from pydantic import BaseModel

from lossmodel.results.fits import Figure


class Curve(BaseModel, frozen=True):
    """A line for a chart, with its 90% band if it has one."""

    name: str
    x: list[float]
    y: list[Figure]
    low: list[Figure] = []
    high: list[Figure] = []
