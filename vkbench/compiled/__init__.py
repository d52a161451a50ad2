"""Machine code and threads: all that is needed for speed, and knows nothing of models."""

from .kernels import fortran_routine, kernel
from .threads import WAKE_SECONDS, as_executor, cores, one_blas_thread, spread

__all__ = ["WAKE_SECONDS", "as_executor", "cores", "fortran_routine", "kernel", "one_blas_thread", "spread"]
