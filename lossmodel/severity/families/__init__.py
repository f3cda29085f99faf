"""The severity families. Importing this loads no compiler."""

from lossmodel.severity.families.burr import BURR
from lossmodel.severity.families.family import Family, Parameter
from lossmodel.severity.families.gamma import GAMMA
from lossmodel.severity.families.log_student_t import LOG_STUDENT_T
from lossmodel.severity.families.lognormal import LOGNORMAL
from lossmodel.severity.families.normal import NORMAL
from lossmodel.severity.families.pareto import PARETO
from lossmodel.severity.families.student_t import STUDENT_T

FAMILIES = {
    family.name: family for family in (GAMMA, STUDENT_T, LOGNORMAL, PARETO, BURR, LOG_STUDENT_T, NORMAL)
}

__all__ = ["FAMILIES", "Family", "Parameter"]
