"""Helpers for the book's chapters. They need ``fqilib[chapters]``, and may change with the book."""

from .claims import check, published
from .page import figure, say, slider, table
from .plots import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    car_axes,
    car_policy,
    maze_arrows,
    maze_axes,
    maze_map,
    maze_picks,
    maze_policy,
    spread,
    subplots,
)
from .pumps import Pumps
from .studies import MazeTest, car_score, over_seeds

__all__ = [
    "BLUE",
    "COLOURS",
    "GREY",
    "MazeTest",
    "ORANGE",
    "Pumps",
    "car_axes",
    "car_policy",
    "car_score",
    "check",
    "figure",
    "maze_arrows",
    "maze_axes",
    "maze_map",
    "maze_picks",
    "maze_policy",
    "over_seeds",
    "published",
    "say",
    "slider",
    "spread",
    "subplots",
    "table",
]
