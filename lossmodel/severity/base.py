"""A claim-size distribution with a leading draw axis."""

from lossmodel.severity.mixture import Mixture

Severity = Mixture
