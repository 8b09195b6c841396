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

Groves = list[tuple[ndarray, ndarray]]  # Each holds some trees' nodes, and where their roots are.

FLIGHT = 128  # Blocks that travel together.
CROWD = 16  # The fewest blocks for which a node gets a loop of its own.
NODE_BITS = (1 << 32) - 1
SHELF = FLIGHT + 2  # A stack's entry: a node, where the entry ends, and blocks packed with masks.
# Where three lists and the stack start in the scratch space.
MOVING, MOVED, ENDED, STACK, ROOM = ((2 * FLIGHT * WIDTH + 8) * k for k in range(5))


@kernel
def _boxes(blocks: ndarray) -> ndarray:
    """Return the least and the greatest of each input in each flight."""
    n_blocks, n_features, _ = blocks.shape
    boxes = np.empty((-(-n_blocks // FLIGHT), n_features, 2))
    for base in range(0, n_blocks, FLIGHT):
        for j in range(n_features):
            low, high = v.fill(np.inf), v.fill(-np.inf)
            for block in range(base, min(base + FLIGHT, n_blocks)):
                x = v.load(blocks, (block * n_features + j) * WIDTH)
                low, high = v.minimum(low, x), v.maximum(high, x)
            box = boxes[base // FLIGHT, j]
            box[0], box[1] = v.lowest(low), v.highest(high)
    return boxes


@inlined
def _by_node(
    tree: ndarray, x: ndarray, box: ndarray, n_features: int, n: int, lists: ndarray
) -> tuple[int, int]:
    """Take n blocks past the crowded nodes, depth first. Return the ends of two lists of visits:
    to the other splits, and to leaves."""
    for i in range(n):
        lists[STACK + 2 + i] = i << 32 | ALL
    lists[STACK], lists[STACK + 1] = 0, STACK + 2 + n
    top, moving, ended = STACK, MOVING, ENDED
    while top >= STACK:
        place, stop = lists[top], lists[top + 1]
        node = tree[uint64(place)]
        # A cut that misses the flight's box, as any cut on the action does, parts no queries.
        while node.child and not box[2 * node.feature] <= node.value < box[2 * node.feature + 1]:
            place = node.child + (box[2 * node.feature] > node.value)
            node = tree[uint64(place)]
        if (node.child == 0) | (stop - top < 2 + CROWD) | (top > ROOM - 2 * SHELF):
            at = v.either(node.child == 0, ended, moving)
            for i in range(top + 2, stop):
                lists[at], lists[at + 1] = lists[i] & ~ALL | place, lists[i] & ALL
                at += 2
            ended, moving = (at, moving) if node.child == 0 else (ended, at)
            top -= SHELF
            continue
        left, right, cut, child = top + 2, top + SHELF + 2, v.fill(node.value), node.child
        column = node.feature * WIDTH
        for i in range(top + 2, stop):
            entry = lists[i]
            side = v.above(v.load(x, (entry >> 32) * n_features * WIDTH + column), cut) & entry
            lists[left], lists[right] = entry ^ side, entry & ~ALL | side
            left, right = left + (side != entry & ALL), right + (side != 0)
        lists[top], lists[top + 1] = child, left
        top += SHELF
        lists[top], lists[top + 1] = child + 1, right
    return moving, ended


@inlined
def _by_level(
    tree: ndarray, x: ndarray, n_features: int, moving: int, ended: int, lists: ndarray
) -> int:
    """Move all visits a level at a time, so that slow reads of their nodes overlap. Return the end
    of the list of visits to leaves."""
    start, other = MOVING, MOVED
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
    nodes: ndarray, roots: ndarray, blocks: ndarray, boxes: ndarray, totals: ndarray,
    found: ndarray, start: int, scratch: ndarray,
) -> None:  # fmt: skip
    """Add each query's leaf value to ``totals`` or, if that is empty, its node to ``found``."""
    (n_blocks, n_features, _), lists = blocks.shape, v.pointer(scratch)
    for t, root in enumerate(roots):
        tree = nodes[root:]
        for base in range(0, n_blocks, FLIGHT):
            x, n = v.pointer(blocks[base]), min(FLIGHT, n_blocks - base)
            box = v.pointer(boxes[base // FLIGHT])
            moving, ended = _by_node(tree, x, box, n_features, n, lists)
            for i in range(ENDED, _by_level(tree, x, n_features, moving, ended, lists), 2):
                at = (base + (lists[i] >> 32)) * WIDTH
                leaf, mask = lists[i] & NODE_BITS, lists[i + 1]
                # Adding zero to the other lanes avoids a masked store, which is slow on AMD.
                if len(totals):
                    share = v.where(mask, v.fill(tree[uint64(leaf)].value), v.fill(0.0))
                    v.store(totals, at, v.add(v.load(totals, at), share))
                else:
                    v.add_whole(found, t * found.shape[1] + start + at, mask, leaf)


def add_trees(groves: Groves, blocks: ndarray, totals: ndarray) -> None:
    """Add every tree's prediction to ``totals``, of shape (n_blocks, WIDTH), in tree order."""
    scratch, unused, boxes = np.empty(ROOM, np.int64), np.empty((0, 0), np.uint32), _boxes(blocks)
    for nodes, roots in groves:
        _walk(nodes, roots, blocks, boxes, totals, unused, 0, scratch)


def find_leaves(groves: Groves, blocks: ndarray, found: ndarray, start: int) -> None:
    """Write the nodes where queries end over the zeros in ``found[tree, start:]``."""
    scratch, unused, boxes = np.empty(ROOM, np.int64), np.empty((0, WIDTH)), _boxes(blocks)
    for nodes, roots in groves:
        _walk(nodes, roots, blocks, boxes, unused, found, start, scratch)
        found = found[len(roots) :]
