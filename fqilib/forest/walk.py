"""Send queries down trees, a block of neighbours at a time.

Neighbouring queries share most of their path, so one vector comparison settles a node for a whole
block. A *visit* packs a block and a node into one integer, and is followed in its list by the mask
of the block's queries that reach the node.

A list is always written to, and advances only if the entry belongs in it, so there is no branch to
guess.
"""

import numpy as np
from numba import uint64
from numpy import ndarray

from . import lanes as v
from .lanes import ALL, WIDTH, inlined, kernel
from .queries import Queries

Groves = list[tuple[ndarray, ndarray]]  # Each holds some trees' nodes, and where their roots are.

FLIGHT = 128  # Blocks that travel together.
CROWD = 12  # The fewest blocks for which a node gets a loop of its own.
SMALL = 256  # Nodes in a tree that parts few of its blocks.
NODE_BITS = (1 << 32) - 1
# A stack's entry has a mask for each block, then a node, and then the set of blocks that reach it.
PLACE, CALLERS, SHELF = WIDTH, WIDTH + 1, WIDTH + 8
# Where three lists and the stack start in the scratch space.
MOVING, MOVED, ENDED, STACK, ROOM = ((2 * FLIGHT * WIDTH + 8) * k for k in range(5))


@inlined
def _arrive(tree: ndarray, leaf: int, block: int, mask: int, results: tuple) -> None:
    adding, totals, found, base, row = results
    at = (base + block) * WIDTH
    if adding:  # Adding zero to the other lanes avoids a masked store, which is slow on AMD.
        share = v.where(mask, v.fill(tree[uint64(leaf)].value), v.fill(0.0))
        v.store(totals, at, v.add(v.load(totals, at), share))
    else:
        v.add_whole(found, row + at, mask, leaf)


@inlined
def _by_node(
    tree: ndarray, flight: tuple, first: int, n: int, fewest: int, moving: int, lists: ndarray,
    results: tuple,
) -> int:  # fmt: skip
    """Take n <= WIDTH blocks past the nodes that ``fewest`` of them reach, depth first. Add their
    visits to the other splits to the list that ends at ``moving``, and return its new end."""
    (x, n_features, boxes, stride, base), top = flight, STACK
    for i in range(WIDTH):
        lists[top + i] = ALL
    lists[top + PLACE], lists[top + CALLERS] = 0, (1 << n) - 1
    while top >= STACK:
        place, callers = lists[top + PLACE], lists[top + CALLERS]
        node = tree[uint64(place)]
        if (node.child == 0) | (v.count(callers) < fewest) | (top > ROOM - 2 * SHELF):
            while callers:
                i, callers = v.first(callers), callers & (callers - 1)
                if node.child == 0:
                    _arrive(tree, place, first + i, lists[top + i], results)
                else:
                    lists[moving], lists[moving + 1] = (first + i) << 32 | place, lists[top + i]
                    moving += 2
            top -= SHELF
            continue
        # Only a block whose box lies across the cut needs a look at its queries.
        cut, child = v.fill(node.value), node.child
        box = 2 * node.feature * stride + base + first
        left = callers & ~v.above(v.load(boxes, box), cut)
        right = callers & v.above(v.load(boxes, box + stride), cut)
        if (left == 0) | (right == 0):
            lists[top + PLACE] = child + (left == 0)
            continue
        v.store(lists, top + SHELF, v.load(lists, top))
        across, column = left & right, (first * n_features + node.feature) * WIDTH
        while across:
            i, across = v.first(across), across & (across - 1)
            mask = lists[top + i]
            side = v.above(v.load(x, i * n_features * WIDTH + column), cut) & mask
            lists[top + i], lists[top + SHELF + i] = mask ^ side, side
            left, right = left ^ (side == mask) << i, right ^ (side == 0) << i
        lists[top + PLACE], lists[top + CALLERS] = child, left
        top += SHELF
        lists[top + PLACE], lists[top + CALLERS] = child + 1, right
    return moving


@inlined
def _by_level(tree: ndarray, x: ndarray, n_features: int, moving: int, lists: ndarray) -> int:
    """Move all visits a level at a time, so that slow reads of their nodes overlap. Return the end
    of the list of visits to leaves."""
    start, other, ended = MOVING, MOVED, ENDED
    while moving > start:
        stop, moving = moving, other
        for i in range(start, stop, 2):
            visit, mask = lists[i], lists[i + 1]
            block, node = visit >> 32, tree[uint64(visit & NODE_BITS)]
            v.prefetch(tree, node.child)
            v.prefetch(tree, node.child + 1)  # It may be on the next cache line.
            inputs = v.load(x, (block * n_features + node.feature) * WIDTH)
            side, leaf = v.above(inputs, v.fill(node.value)), node.child == 0
            lists[ended], lists[ended + 1] = visit, mask
            ended, mask, visit = ended + 2 * leaf, mask & (leaf - 1), (block << 32) + node.child
            for k, part in ((0, mask & ~side), (1, mask & side)):
                lists[moving], lists[moving + 1] = visit + k, part
                moving += 2 * (part != 0)
        start, other = other, start
    return ended


@kernel
def _walk(
    nodes: ndarray, roots: ndarray, blocks: ndarray, boxes: ndarray, start: int, stop: int,
    totals: ndarray, found: ndarray, scratch: ndarray,
) -> None:  # fmt: skip
    """Add each query's leaf value to ``totals`` or, if that is empty, its node to ``found``."""
    n_features, lists, adding = blocks.shape[1], v.pointer(scratch), len(totals) > 0
    # Each such loop costs a wrong guess, which pays only if the blocks stay whole for long.
    fewest = CROWD // 4 if len(nodes) < SMALL * len(roots) else CROWD
    for t, root in enumerate(roots):
        tree = nodes[root:]
        for base in range(start, stop, FLIGHT):
            x, n, moving = v.pointer(blocks[base]), min(FLIGHT, stop - base), MOVING
            flight = x, n_features, v.pointer(boxes), boxes.shape[1], base
            results = adding, v.pointer(totals), v.pointer(found), base, t * found.shape[1]
            for first in range(0, n, WIDTH):
                size = min(WIDTH, n - first)
                moving = _by_node(tree, flight, first, size, fewest, moving, lists, results)
            for i in range(ENDED, _by_level(tree, x, n_features, moving, lists), 2):
                _arrive(tree, lists[i] & NODE_BITS, lists[i] >> 32, lists[i + 1], results)


def add_trees(groves: Groves, queries: Queries, part: slice, totals: ndarray) -> None:
    """Add each tree's predictions, in turn, to ``totals[part]``, which has a row for each block."""
    scratch = np.empty(ROOM, np.int64)
    where = queries.blocks, queries.boxes, part.start, part.stop
    for nodes, roots in groves:
        _walk(nodes, roots, *where, totals, np.empty((0, 0), np.uint32), scratch)


def find_leaves(groves: Groves, queries: Queries, part: slice, found: ndarray) -> None:
    """Write the nodes where a part of the blocks end over the zeros in ``found[tree]``."""
    scratch = np.empty(ROOM, np.int64)
    where = queries.blocks, queries.boxes, part.start, part.stop
    for nodes, roots in groves:
        _walk(nodes, roots, *where, np.empty((0, WIDTH)), found, scratch)
        found = found[len(roots) :]
