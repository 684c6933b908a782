"""One switch that replaces every kernel with plain torch code."""

import os

VARIABLE = "FAIRSEQ_MMT_KERNELS"


def kernels_on() -> bool:
    """``FAIRSEQ_MMT_KERNELS=off`` turns them off, to rule them out as the cause of a fault."""
    return os.environ.get(VARIABLE, "on").lower() not in ("off", "0", "false")
