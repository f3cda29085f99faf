"""exp and log for kernels. They are inlined, or the loop round them could not take several at once."""

from numba.extending import register_jitable

from lossmodel.compiler import OPTIONS
from lossmodel.severity.families.elementary import exp_of_negative, log_of_positive

__all__ = ["exp_of_negative", "log_of_positive"]

for function in (exp_of_negative, log_of_positive):
    register_jitable(_nrt=False, fastmath={"contract"}, forceinline=True, **OPTIONS)(function)
