"""How fast the array forgets, which sets its learning rate: about 1/t at first, and then steady."""

from amacrine.models.jit import kernel
from amacrine.models.lanes import bit_length
from amacrine.models.pca.parameters import COUNT_BITS, DECAY_LAG, SETTLED


@kernel
def decay_period(count: int) -> int:
    """The blocks between two decays of the energies, a power of two."""
    return 1 << max(int(bit_length(count)) - DECAY_LAG + (count >= SETTLED), 0)


@kernel
def counted(count: int) -> int:
    """One block more. The top bit, once set, stays."""
    return (count + 1) % (1 << COUNT_BITS) | count & 1 << COUNT_BITS - 1
