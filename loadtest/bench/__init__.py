"""Times halfpixel beside its peers. docs/performance.md describes the method."""

import os

# The peers read these when they load.
for _variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VIPS_CONCURRENCY"):
    os.environ[_variable] = "1"
