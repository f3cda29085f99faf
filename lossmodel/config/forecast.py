"""The year and the business to forecast."""

from lossmodel.config.base import Section


class Forecast(Section):
    """The year and the business to forecast."""
