"""Q-functions made of regressors: how they are fitted, evaluated and turned into actions."""

from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import clone

from .forest import ExtraTrees, Queries, in_slices, neighbour_order
from .tables.columns import Columns, read_states
from .tables.observations import Observations
from .transitions import Transitions


def best_action(values: ndarray) -> ndarray:
    """Return the best column of each row. Every tie in the library is broken here: first wins."""
    return values.argmax(axis=1)


def seeded_copy(trees: ExtraTrees, rng: np.random.Generator, reseed: bool) -> ExtraTrees:
    """Copy the trees. ``rng`` seeds them if they have no seed, or if ``reseed`` is set."""
    trees = copy(trees)
    if reseed or trees.random_state is None:
        trees.random_state = int(rng.integers(2**32))
    else:
        trees.random_state = deepcopy(trees.random_state)  # As clone does to a Generator.
    return trees


def fit_copy(regressor: Any, X: ndarray, y: ndarray, rng: np.random.Generator, reseed: bool) -> Any:
    """Fit a copy of any regressor, seeded by the rule of ``seeded_copy``."""
    if type(regressor) is ExtraTrees:
        # The data are already checked, and small fits would spend most of their time on checks.
        return seeded_copy(regressor, rng, reseed).grow(X, y)
    from sklearn.ensemble import BaseEnsemble  # Slow to import, and seldom needed.

    model = clone(regressor)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and (reseed or value is None):
            model.set_params(**{name: int(rng.integers(2**32))})
        # A splitter such as KFold has a seed but no parameters. It is the clone's own copy.
        seedable = hasattr(value, "random_state") and not hasattr(value, "get_params")
        if seedable and (reseed or value.random_state is None):
            value.random_state = int(rng.integers(2**32))
    model.fit(X.copy(), y)  # A step with copy=False would overwrite inputs that are used again.
    # Threaded ensembles add their trees in the order they finish, which moves the last bit.
    for part in [model, *model.get_params().values()]:
        if isinstance(part, BaseEnsemble) and hasattr(part, "n_jobs"):
            part.n_jobs = 1
    return model


def _predict(model: Any, queries: Queries) -> ndarray:
    if isinstance(model, ExtraTrees) and type(model).predict is ExtraTrees.predict:
        return model.at(queries)
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

    points = queries.points.copy()
    # A forest is threaded over rows instead, which leaves each row's sum in order.
    work = 10 * len(points) if isinstance(model, RandomForestRegressor | ExtraTreesRegressor) else 0
    return np.hstack(in_slices(lambda rows: model.predict(points[rows]).ravel(), len(points), work))


@dataclass(frozen=True)
class Probe:
    """Inputs prepared for evaluation: an (action, output rows, queries) triple per action."""

    shape: tuple[int, ...]
    parts: list[tuple[int, ndarray, Queries]]


@dataclass(frozen=True)
class Layout:
    """What all Q-functions of one run share: how a state and an action become an input."""

    actions: ndarray
    joint: bool
    width: int
    columns: Columns | Observations | None = None

    @cached_property
    def action_inputs(self) -> ndarray:
        """The joint model's inputs for each action: its numbers, or one-hot for labels."""
        if self.actions.dtype.kind == "U":
            return np.eye(len(self.actions))
        return self.actions.reshape(len(self.actions), -1).astype(float)

    def locate(self, actions: ndarray) -> ndarray:
        """Return the place of each of a few distinct actions in ``self.actions``."""
        known = self.actions.tolist()
        for action in actions.tolist():
            if action not in known:
                raise ValueError(
                    f"The sample takes action {action!r}, which is not among {known}. Fit with "
                    'model="joint" and actions= set to all the actions.'
                )
        return np.array([known.index(action) for action in actions.tolist()])

    def joint_inputs(self, sample: Transitions) -> ndarray:
        """Return the joint model's input for each row of a sample."""
        if sample.actions.dtype.kind != "U":
            return np.hstack([sample.states, sample.actions.reshape(len(sample), -1)])
        index = self.locate(sample.action_set)[sample.action_index]
        return np.hstack([sample.states, self.action_inputs[index]])

    def training_sets(self, sample: Transitions) -> list[tuple[Any, ndarray]]:
        """Return the rows and the inputs that each model is fitted to."""
        if self.joint:
            return [(slice(None), self.joint_inputs(sample))]
        groups = [np.flatnonzero(sample.action_index == j) for j in range(len(self.actions))]
        return [(rows, sample.states[rows]) for rows in groups]

    def _queries(self, states: ndarray, action: int) -> Queries:
        if not self.joint:
            return Queries(states)
        return Queries(np.hstack([states, np.tile(self.action_inputs[action], (len(states), 1))]))

    def every_action(self, states: ndarray) -> Probe:
        """Prepare to evaluate all actions at each state, giving shape (n, n_actions)."""
        order, n_actions = neighbour_order(states), len(self.actions)
        shared = Queries(states[order])
        parts = [
            (j, order, self._queries(shared.points, j) if self.joint else shared)
            for j in range(n_actions if len(states) else 0)
        ]
        return Probe((len(states), n_actions), parts)

    def own_action(self, states: ndarray, index: ndarray) -> Probe:
        """Prepare to evaluate action ``index[i]`` at state i, giving shape (n,)."""
        parts = []
        for j in np.unique(index):
            rows = np.flatnonzero(index == j)
            rows = rows[neighbour_order(states[rows])]
            parts.append((int(j), rows, self._queries(states[rows], j)))
        return Probe((len(states),), parts)


class QFunction:
    """A fitted Q-function, as ``fitted_q_iteration`` and ``iterate_q`` return it.

    Calling it on states of shape (n, d) gives values of shape (n, n_actions). If the sample came
    from a DataFrame, states given as a DataFrame are matched by column name.

    Attributes
    ----------
    actions
        The actions, in the order of the columns.
    models
        The fitted regressors: one per action, or one joint model.
    n_iterations
        N, the horizon that this function looks ahead.

    Examples
    --------
    >>> sample = fq.Transitions([0, 0], ["rest", "work"], [1, 3], [0, 0], terminal=True)
    >>> q = fq.fitted_q_iteration(sample, gamma=0.9, n_iterations=1)
    >>> q([0]), q.greedy([0]).tolist()
    (array([[1., 3.]]), ['work'])
    """

    def __init__(self, layout: Layout, models: list[Any], n_iterations: int) -> None:
        self.layout, self.models, self.n_iterations = layout, models, n_iterations
        self.actions = layout.actions

    def __call__(self, states: Any) -> ndarray:
        return self.of(read_states(states, self.layout.width, self.layout.columns))

    def of(self, states: ndarray) -> ndarray:
        """Evaluate states that are already checked and encoded."""
        return self.at(self.layout.every_action(states))

    def greedy(self, states: Any) -> ndarray:
        """Return the best action in each of the ``states``. Ties go to the first action."""
        return self.actions[best_action(self(states))]

    def at(self, probe: Probe) -> ndarray:
        """Evaluate inputs that ``layout`` has prepared."""
        values = np.empty(probe.shape, order="F")
        for j, rows, queries in probe.parts:
            column = values[:, j] if values.ndim == 2 else values
            column[rows] = _predict(self.models[0 if self.layout.joint else j], queries)
        return values

    def __repr__(self) -> str:
        return f"QFunction(N={self.n_iterations}, actions={self.actions.tolist()})"
