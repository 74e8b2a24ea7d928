"""Cost-complexity pruning."""

from mushstat.arrays import Array, Bools, Floats
from mushstat.kernels.compiling import kernel
from mushstat.kernels.walking import LEAF


@kernel
def prune(nodes: Array, profit: Floats, kept: Bools) -> None:
    """Mark in `kept` the splits of the smallest subtree with the greatest total profit.

    `profit` comes in as each split's gain less the price of a leaf, and is overwritten. `kept`
    comes in all false. Children must come after their parents.
    """
    for place in range(len(nodes) - 1, -1, -1):
        node = nodes[place]
        total = 0.0
        if node.column != LEAF:
            total = profit[place] + profit[node.child] + profit[node.child + 1]
        profit[place] = total if total > 0 else 0.0
    kept[0] = profit[0] > 0
    for place in range(len(nodes)):
        if kept[place]:
            child = nodes[place].child
            kept[child], kept[child + 1] = profit[child] > 0, profit[child + 1] > 0
