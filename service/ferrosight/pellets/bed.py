"""From the pellets that show to the bed that a sieve would see."""

import numpy as np

from ferrosight.arrays import Array

# Leaving out pellets that touch the border would leave out large ones more often. So one guard frame holds for
# all sizes: outlines are whole, and a centre this far in is found whatever the pellet's size.
_GUARD_MM = 7.0
_LEAST_VISIBLE = 0.5

# Mean share hidden of the counted pellets -> the power of size by which large pellets are over-represented.
# A flat cut through a bed would give 1, the simulator's loose beds give 0.6, and fines that sink raise it.
# The share hidden levels off at about 0.12 once there is a full layer; the power does so just before.
_HIDDEN = (0.025, 0.1)
_PROMINENCE = (0.0, 0.9)


def counted(visible: Array, border_mm: Array) -> Array:
    """Which pellets go into the distribution, given how far their centres are from the frame's border."""
    is_counted: Array = (visible >= _LEAST_VISIBLE) & (border_mm >= _GUARD_MM)
    return is_counted


def prominence(visible: Array) -> float:
    """0 on a sparse belt, where every pellet shows. Near 1 on a deep bed, where large ones stick out."""
    return float(np.interp(1 - visible.mean(), _HIDDEN, _PROMINENCE)) if len(visible) else 0.0
