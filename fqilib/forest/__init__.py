"""Tree ensembles: jitted, threaded, and the same on every machine."""

from . import storage
from .bagging import Bagging
from .boost import boost, chances, scores_of, trends
from .estimator import ExtraTrees
from .frozen import Frozen
from .lookup import Points
from .oblivious import Boosted, extend
from .queries import Queries, neighbour_order
from .threads import in_slices, side_by_side

__all__ = [
    "Bagging",
    "Boosted",
    "ExtraTrees",
    "Frozen",
    "Points",
    "Queries",
    "boost",
    "chances",
    "extend",
    "in_slices",
    "neighbour_order",
    "scores_of",
    "side_by_side",
    "storage",
    "trends",
]
