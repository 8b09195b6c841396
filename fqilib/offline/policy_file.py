"""The policy file: a zip archive of one JSON header and the nodes of each forest.

The reference chapter describes the format. Any change to it needs a new ``VERSION``, and a
reader for the older ones.
"""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..forest import ExtraTrees
from ..forest.grow import NODE
from ..qfunction import Layout, QFunction
from ..tables.columns import Columns
from .behaviour import Support

FORMAT, VERSION = "fqilib-policy", 1


def _plain(name: Any) -> Any:
    """Give JSON a column name that it does not know, such as a NumPy integer or a date."""
    return name.item() if isinstance(name, np.generic) else str(name)


def write(path: Any, q: QFunction, support: Support, masked: bool) -> None:
    """Write beside ``path`` first and rename at the end, so that ``path`` is never half written."""
    path, columns = Path(path).expanduser().resolve(), q.layout.columns
    header: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "actions": q.actions.tolist(),
        "width": q.layout.width,
        "names": columns and columns.names,
        "categories": columns and columns.categories,
        "kinds": columns and columns.kinds,
        "n_iterations": q.n_iterations,
        "support": {"least": support.least.tolist(), "strict": support.strict},
        "masked": masked,
        "tree_sizes": [],
    }
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save the policy: there is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with open(draft := Path(folder, "policy"), "wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for i, forest in enumerate(q.models + support.shares.models):
                    trees = [
                        t for nodes, roots in forest.groves_ for t in np.split(nodes, roots[1:])
                    ]
                    header["tree_sizes"].append([len(tree) for tree in trees])
                    archive.writestr(f"forest-{i}", b"".join(tree.tobytes() for tree in trees))
                archive.writestr("header.json", json.dumps(header, default=_plain))
            file.flush()
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)


def _forest(data: bytes, tree_sizes: list[int], width: int) -> ExtraTrees:
    """Rebuild a forest. The kernels trust their nodes, so every index is checked here."""
    nodes, sizes = np.frombuffer(data, NODE).copy(), np.array(tree_sizes, np.int64)
    if not len(sizes) or sizes.min() < 1 or sum(tree_sizes) != len(nodes):
        raise ValueError("the tree sizes do not match the nodes")
    roots, child, feature = np.cumsum(sizes) - sizes, nodes["child"], nodes["feature"]
    inside = (np.arange(len(nodes)) - roots.repeat(sizes) < child) & (
        child < sizes.repeat(sizes) - 1
    )
    sound = (inside | (child == 0)) & (feature >= 0) & (feature < width)
    if not (sound & np.isfinite(nodes["value"])).all():
        raise ValueError("a tree has an impossible node")
    forest = ExtraTrees(len(sizes))
    forest.n_features_in_, forest.groves_ = width, [(nodes, roots)]
    return forest


def _contents(archive: zipfile.ZipFile, header: Any) -> tuple[QFunction, Support, bool]:
    columns, width = None, int(header["width"])
    if header["names"] is not None:
        # JSON has no tuples, which pandas uses for the names of nested columns.
        names = [tuple(name) if isinstance(name, list) else name for name in header["names"]]
        columns = Columns(names, header["categories"], header["kinds"])
        if sum(columns.widths) != width:
            raise ValueError("the columns do not match the trees")
    layout = Layout(np.array(header["actions"]), False, width, columns)
    n = len(layout.actions)
    forests = [
        _forest(archive.read(f"forest-{i}"), header["tree_sizes"][i], width) for i in range(2 * n)
    ]
    q = QFunction(layout, forests[:n], header["n_iterations"])
    least = np.array(header["support"]["least"], float).reshape(n)
    support = Support(QFunction(layout, forests[n:], 0), least, bool(header["support"]["strict"]))
    return q, support, header["masked"]


def read(path: Any) -> tuple[QFunction, Support, bool]:
    """Return what ``write`` was given. The archive's checksums expose damage."""
    damage = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, OverflowError)
    with open(Path(path).expanduser(), "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read("header.json"))
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if header["version"] <= VERSION:
                    return _contents(archive, header)
        except (*damage, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged or is not a policy file: {error}") from error
    raise ValueError(
        f"{path} has format version {header['version']}, which is newer than the version "
        f"{VERSION} that this fqilib reads. Upgrade fqilib."
    )
