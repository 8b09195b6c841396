"""Grow extremely randomized trees.

The training set is a *table* with one row per input and the targets in the last row. A node owns
the columns ``start:stop``. A node wider than one vector is split by moving its columns. A
narrower one stays in place, and its descendants are masks over the same vector.

To learn where each training row ends, the table gets one more row, of labels. ``owners`` then
follows the node that holds each column.
"""

import numpy as np
from numba import uint64
from numpy import ndarray

from ..portable import compiler
from . import cuts
from . import lanes as v
from .cuts import choose_split, split_pair
from .lanes import WIDTH, inlined

kernel = compiler(v.__file__, cuts.__file__)

# A split sends x to node child + (x[feature] > value). A leaf has child 0 and predicts value.
NODE = np.dtype([("value", "<f8"), ("feature", "<i4"), ("child", "<i4")])

# Narrow nodes wait in a queue until this many have gathered. Neighbours in the queue do not
# depend on each other, so the processor overlaps their work.
BATCH = 16
QUEUE = 1024

# The places of a byte's set bits, lowest first, as the eight bytes of an integer.
BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
PLACES = np.argsort(1 - BITS, kind="stable").astype(np.uint8).view(np.int64).ravel()


@inlined
def _list(x: ndarray, start: int, stop: int, cut: float, flip: int, found: ndarray, n: int) -> int:
    """Add the columns above ``cut`` to the n ``found``, or the others if ``flip`` is ``ALL``."""
    for i in range(start, stop, WIDTH):
        mask = (v.above(v.load(x, i), v.fill(cut)) ^ flip) & ((1 << min(stop - i, WIDTH)) - 1)
        for k in range(0, WIDTH, 8):
            v.store_eight(found, n, PLACES[mask >> k & 255], i + k)
            n += v.count(mask >> k & 255)
    return n


@inlined
def _partition(
    table: ndarray, start: int, middle: int, stop: int, feature: int, cut: float, strays: ndarray
) -> None:
    """Move the columns above ``cut`` to ``middle:stop``, swapping only those on the wrong side."""
    inputs = v.pointer(table[feature])
    n_swaps = _list(inputs, start, middle, cut, 0, strays, 0)
    _list(inputs, middle, stop, cut, v.ALL, strays, n_swaps)
    for row in range(len(table)):
        x = table[row]
        for i in range(n_swaps):
            a, b = strays[i], strays[uint64(n_swaps + i)]
            x[a], x[b] = x[b], x[a]


@inlined
def _write(nodes: ndarray, node: int, value: float, feature: int, child: int) -> None:
    record = nodes[uint64(node)]
    record.value, record.feature, record.child = value, feature, child


@inlined
def _enqueue(queue: ndarray, tail: int, node: int, start: int, mask: int) -> None:
    slot = 3 * (tail & (QUEUE - 1))
    queue[slot], queue[slot + 1], queue[slot + 2] = node, start, mask


@kernel
def _grow_tree(table: ndarray, rules: tuple, state: int, nodes: ndarray, scratch: tuple) -> int:
    """Write one tree into ``nodes`` and return its size. The columns of ``table`` get shuffled."""
    features, values, sums, sizes, strays, wide, narrow, owners = scratch
    n_features, stride, labelled = len(features), table.shape[1], len(owners) > 0
    x, targets, queue = v.pointer(table), v.pointer(table[n_features]), v.pointer(narrow)
    tried = v.pointer(features), v.pointer(values), v.pointer(sums), v.pointer(sizes)
    workspace = n_features, stride, *tried
    for j in range(n_features):
        features[j] = j
    wide[0, 0], wide[0, 1], wide[0, 2] = 0, 0, stride - WIDTH
    n_nodes, n_wide, head, tail = 1, 1, 0, 0
    while n_wide > 0:
        n_wide -= 1
        node, start, stop = wide[n_wide, 0], wide[n_wide, 1], wide[n_wide, 2]
        size, right = stop - start, 0
        if size <= WIDTH:
            _enqueue(queue, tail, node, start, (1 << size) - 1)
            tail += 1
        else:
            whole = size & -WIDTH
            state, feature, value, right = choose_split(
                x, start, whole, (1 << (size - whole)) - 1, workspace, rules, state
            )
            _write(nodes, node, value, feature, n_nodes if right else 0)
            if right:
                middle = stop - right
                _partition(table, start, middle, stop, feature, value, strays)
                # The smaller child goes on top, which keeps the stack within log2(n) entries.
                a, b = (n_wide, n_wide + 1) if 2 * right < size else (n_wide + 1, n_wide)
                wide[a, 0], wide[a, 1], wide[a, 2] = n_nodes, start, middle
                wide[b, 0], wide[b, 1], wide[b, 2] = n_nodes + 1, middle, stop
                n_nodes, n_wide = n_nodes + 2, n_wide + 2
        if labelled and not right:
            for column in range(start, stop):
                owners[uint64(column)] = node
        while tail - head > (BATCH if n_wide else 0):
            slot = 3 * (head & (QUEUE - 1))
            node, start, mask = queue[slot], queue[slot + 1], queue[slot + 2]
            head += 1
            if v.count(mask) == 2:
                a, b = start + v.first(mask), start + v.first(mask & (mask - 1))
                state, feature, value, right = split_pair(x, a, b, workspace, rules, state)
                _write(nodes, node, value, feature, n_nodes if right else 0)
                if right:
                    swap = x[feature * stride + a] > value
                    _write(nodes, n_nodes + swap, targets[a], 0, 0)
                    _write(nodes, n_nodes + 1 - swap, targets[b], 0, 0)
                    if labelled:
                        owners[uint64(a)], owners[uint64(b)] = n_nodes + swap, n_nodes + 1 - swap
                    n_nodes += 2
                continue
            state, feature, value, right = choose_split(x, start, 0, mask, workspace, rules, state)
            _write(nodes, node, value, feature, n_nodes if right else 0)
            if right:
                side = v.above(v.load(x, feature * stride + start), v.fill(value))
                for part in (mask & ~side, mask & side):
                    # Write the child as if it held one row, and queue it only if it holds more.
                    _write(nodes, n_nodes, targets[start + v.first(part)], 0, 0)
                    _enqueue(queue, tail, n_nodes, start, part)
                    if labelled:
                        v.add_whole(owners, start, part, n_nodes - node)
                    tail += v.count(part) > 1
                    n_nodes += 1
    return n_nodes


@kernel
def _grow_trees(
    source: ndarray, table: ndarray, rules: tuple, seeds: ndarray, nodes: ndarray, roots: ndarray,
    ends: ndarray, scratch: tuple,
) -> int:  # fmt: skip
    used = 0
    for tree in range(len(seeds)):
        # Start from the same column order, so that a tree depends on its own seed alone.
        for row in range(len(source)):
            for i in range(source.shape[1]):
                table[row, i] = source[row, i]
        roots[tree] = used
        used += _grow_tree(table, rules, seeds[tree], nodes[used:], scratch)
        for i in range(ends.shape[1]):
            ends[tree, uint64(table[-1, i])] = scratch[-1][i]
    return used


def grow(
    source: ndarray, rules: tuple[int, int, int], seeds: ndarray, ends: ndarray
) -> tuple[ndarray, ndarray]:
    """Grow one tree per seed; return their nodes end to end and the position of each root.

    ``source`` has shape (n_features + 1, n), and ``rules`` is (K, n_min, minimum leaf size).
    ``ends`` has a row for each seed. Unless it is empty, ``source`` has one more row, of the
    labels 0 to n - 1 in any order, and ``ends[tree, label]`` becomes the node of that column.
    """
    (n_rows, n), labelled = source.shape, ends.size > 0
    table = np.zeros((n_rows, n + WIDTH))  # The margin lets the last vector be read whole.
    nodes = np.empty(len(seeds) * (2 * max(n // rules[2], 1) - 1), NODE)
    roots = np.empty(len(seeds), np.int64)
    scratch = (
        *(np.empty(n_rows - 1 - labelled, kind) for kind in (np.int64, float, float, np.int64)),
        np.empty(n + 8, np.uint32),  # It is written eight entries at a time.
        np.empty((64, 3), np.int64),
        np.empty((QUEUE, 3), np.int64),
        np.empty(labelled * (n + WIDTH), np.uint32),
    )
    used = _grow_trees(source, table, rules, seeds, nodes, roots, ends, scratch)
    nodes.resize(used, refcheck=False)
    return nodes, roots
