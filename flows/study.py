"""Measure one config's run time and precision by sample size."""

from lossmodel.pipeline.study import study_config

__all__ = ["study_config"]
