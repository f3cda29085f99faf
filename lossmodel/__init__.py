"""Bayesian loss distributions from insurance claim files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lossmodel.config import config_from as config_from
    from lossmodel.config import load_config as load_config
    from lossmodel.findings import InputError as InputError
    from lossmodel.fitting.inference_data import load_posterior as load_posterior
    from lossmodel.notebook.fitting import compare as compare
    from lossmodel.notebook.fitting import fit as fit
    from lossmodel.report import load_results as load_results
    from lossmodel.report import write_report as write_report
    from lossmodel.workflow import analyse as analyse

# Each loads on first use, so that `lossmodel check` waits for no compiler.
_HOMES = {
    "fit": "notebook.fitting",
    "compare": "notebook.fitting",
    "load_posterior": "fitting.inference_data",
    "analyse": "workflow",
    "config_from": "config",
    "load_config": "config",
    "InputError": "findings",
    "load_results": "report",
    "write_report": "report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lossmodel' has no attribute {name!r}")
    return getattr(import_module(f"lossmodel.{_HOMES[name]}"), name)
