"""Models as bytes, with a small description of their shape that JSON can hold.

The kernels trust their arrays, so every index is checked on the way in.
"""

import math
from typing import Any

import numpy as np

from .boost import DEPTH, Boosted
from .estimator import ExtraTrees
from .grow import NODE

_TYPES = "<f8", "<i8", "<f8", "<f8"  # Of a boosted model's four arrays.


def _shapes(shape: dict[str, Any], width: int) -> list[tuple[int, ...]]:
    n_scores, n_trees, n_outputs = (int(shape[key]) for key in ("scores", "trees", "outputs"))
    return [(n_scores, width), (n_trees, DEPTH), (n_trees, DEPTH), (n_trees, 2**DEPTH, n_outputs)]


def size(shape: dict[str, Any], width: int) -> int:
    """Return the number of bytes in a model of this shape."""
    if "tree_sizes" in shape:
        return NODE.itemsize * sum(shape["tree_sizes"])
    return 8 * sum(map(math.prod, _shapes(shape, width)))


def pack(model: ExtraTrees | Boosted) -> tuple[dict[str, Any], bytes]:
    """Return a model's shape and its bytes."""
    if isinstance(model, ExtraTrees):
        trees = model.trees()
        return {"tree_sizes": list(map(len, trees))}, b"".join(tree.tobytes() for tree in trees)
    shape = {"scores": len(model.directions), "trees": len(model.cuts), "outputs": model.n_outputs}
    arrays = zip(vars(model).values(), _TYPES, strict=True)
    return shape, b"".join(array.astype(kind).tobytes() for array, kind in arrays)


def unpack(shape: dict[str, Any], data: bytes, width: int) -> ExtraTrees | Boosted:
    """Undo ``pack``, for a model on ``width`` inputs."""
    if len(data) != size(shape, width):
        raise ValueError("the tree sizes do not match the nodes")
    model: ExtraTrees | Boosted
    if "tree_sizes" in shape:
        nodes, sizes = np.frombuffer(data, NODE), np.array(shape["tree_sizes"], np.int64)
        roots, child, features = np.cumsum(sizes) - sizes, nodes["child"], nodes["feature"]
        after = np.arange(len(nodes)) - roots.repeat(sizes) < child
        sound = sizes.min() > 0 and (after & (child < sizes.repeat(sizes) - 1) | (child == 0)).all()
        model, numbers = ExtraTrees.of(np.split(nodes, roots[1:]), width), [nodes["value"]]
    else:
        shapes = _shapes(shape, width)
        parts = np.split(np.frombuffer(data, "<f8"), np.cumsum(list(map(math.prod, shapes)))[:-1])
        arrays = zip(parts, _TYPES, shapes, strict=True)
        model = Boosted(*(part.view(kind).reshape(form).copy() for part, kind, form in arrays))
        features, numbers = model.features, [model.directions, model.cuts, model.values]
        sound, width = True, width + len(model.directions)
    finite = all(np.isfinite(array).all() for array in numbers)
    if not (sound and finite and ((features >= 0) & (features < width)).all()):
        raise ValueError("a tree has an impossible node")
    return model
