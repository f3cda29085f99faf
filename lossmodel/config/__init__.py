"""The settings of a run: their schema, and loading them from YAML or a dict."""

from lossmodel.config.loading import config_from, load_config
from lossmodel.config.schema import Config

__all__ = ["Config", "config_from", "load_config"]
