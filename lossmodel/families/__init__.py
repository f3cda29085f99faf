"""The severity families. Importing this loads no compiler."""

from lossmodel.families.burr import BURR
from lossmodel.families.family import Family, Parameter
from lossmodel.families.gamma import GAMMA
from lossmodel.families.log_student_t import LOG_STUDENT_T
from lossmodel.families.lognormal import LOGNORMAL
from lossmodel.families.normal import NORMAL
from lossmodel.families.pareto import PARETO
from lossmodel.families.student_t import STUDENT_T

FAMILIES = {
    family.name: family for family in (GAMMA, STUDENT_T, LOGNORMAL, PARETO, BURR, LOG_STUDENT_T, NORMAL)
}

__all__ = ["FAMILIES", "Family", "Parameter"]
