"""Send queries down trees, a block of neighbours at a time.

Neighbouring queries share most of their path, so one vector comparison settles a node for a whole
block. A *visit* packs a block and a node into one integer, and comes with the mask of the block's
queries that reach the node.
"""

import numpy as np
from numba import uint64
from numpy import ndarray

from . import lanes as v
from .lanes import ALL, WIDTH, kernel

# Blocks in flight together. Their visits are independent, so the processor overlaps them.
FLIGHT = 64
NODE_BITS = (1 << 32) - 1


@kernel
def _walk(
    nodes: ndarray, roots: ndarray, blocks: ndarray, totals: ndarray, found: ndarray,
    scratch: ndarray,
) -> None:  # fmt: skip
    """Add each query's leaf value to ``totals`` or, if that is empty, write it to ``found``."""
    n_blocks, n_features, _ = blocks.shape
    visits, masks, children, sides = scratch[0], scratch[1], scratch[2], scratch[3]
    ends, end_masks = scratch[4], scratch[5]
    for root in roots:
        tree = nodes[root:]
        for base in range(0, n_blocks, FLIGHT):
            n_visits, n_ends = min(FLIGHT, n_blocks - base), 0
            for i in range(n_visits):
                visits[i], masks[i] = (base + i) << 32, ALL
            while n_visits:
                # One level of the tree. Set the leaves aside. A list is always written to, and
                # advances only if the entry belongs in it, so there is no branch to guess.
                n_splits = 0
                for i in range(n_visits):
                    visit, mask = visits[i], masks[i]
                    leaf = tree[uint64(visit & NODE_BITS)].child == 0
                    ends[uint64(n_ends)], end_masks[uint64(n_ends)] = visit, mask
                    children[uint64(n_splits)], sides[uint64(n_splits)] = visit, mask
                    n_ends, n_splits = n_ends + leaf, n_splits + 1 - leaf
                # Apply each split, and keep the masks of both sides in one integer.
                for i in range(n_splits):
                    visit, mask = children[i], sides[i]
                    block, node = visit >> 32, tree[uint64(visit & NODE_BITS)]
                    x = v.load(blocks, (block * n_features + node.feature) * WIDTH)
                    side = v.above(x, v.fill(node.value))
                    children[i] = (block << 32) + node.child
                    sides[i] = (mask & ~side) | (mask & side) << 32
                # Go on to the children that some query reaches.
                n_visits = 0
                for i in range(n_splits):
                    visit, left, right = children[i], sides[i] & ALL, sides[i] >> 32 & ALL
                    visits[uint64(n_visits)], masks[uint64(n_visits)] = visit, left
                    n_visits += left != 0
                    visits[uint64(n_visits)], masks[uint64(n_visits)] = visit + 1, right
                    n_visits += right != 0
            for i in range(n_ends):
                at, value = (ends[i] >> 32) * WIDTH, tree[uint64(ends[i] & NODE_BITS)].value
                mask = end_masks[i]
                if len(totals):
                    so_far = v.load(totals, at)
                    v.store(totals, at, v.where(mask, v.add(so_far, v.fill(value)), so_far))
                else:
                    v.store_whole(found, at, mask, value)


def add_trees(groves: list[tuple[ndarray, ndarray]], blocks: ndarray, totals: ndarray) -> None:
    """Add every tree's prediction to ``totals``, of shape (n_blocks, WIDTH), in tree order."""
    scratch, unused = np.empty((6, FLIGHT * WIDTH + 8), np.int64), np.empty(0, np.uint32)
    for nodes, roots in groves:
        _walk(nodes, roots, blocks, totals, unused, scratch)


def find_leaves(trees: list[ndarray], blocks: ndarray, found: ndarray) -> None:
    """Fill a row of ``found`` for each tree, whose leaves hold whole numbers."""
    scratch, unused = np.empty((6, FLIGHT * WIDTH + 8), np.int64), np.empty((0, WIDTH))
    for tree, row in zip(trees, found, strict=True):
        _walk(tree, np.zeros(1, np.int64), blocks, unused, row, scratch)
