"""Deal a log's episodes into folds, so that every row is judged by models that never saw it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from ..forest import Points
from ..qfunction import Layout
from ..tables.columns import Columns
from ..transitions import Transitions

N_FOLDS = 6
MIN_EPISODES, MIN_ROWS = 24, 100


def ranked(*tables: ndarray) -> list[ndarray]:
    """Replace each number by its rank in the same column of the first table."""
    columns = np.sort(tables[0].T)
    return [1.0 * np.column_stack(list(map(np.searchsorted, columns, x.T))) for x in tables]


@dataclass(frozen=True)
class Folds:
    """A log in time order, with each row's episode (0, 1, 2, ...) and fold.

    Under the rows' ``weights``, the choice of action depends on the state alone. They differ from 1
    only where logged chances show that it depended on more.
    """

    log: Transitions
    gamma: float
    episodes: ndarray
    fold: ndarray
    weights: ndarray

    @classmethod
    def of(cls, log: Transitions, gamma: float, rng: np.random.Generator) -> "Folds":
        """Without episodes, each row is one. A log with too few of them is dealt row by row."""
        log = log.in_order()
        rows = np.arange(len(log))
        episodes = rows if log.episodes is None else np.unique(log.episodes, return_inverse=True)[1]
        units = episodes if episodes[-1] + 1 >= MIN_EPISODES else rows
        fold = rng.permutation(units[-1] + 1)[units] % N_FOLDS
        return cls(log, gamma, episodes, fold, np.ones(len(log)))

    @cached_property
    def trains(self) -> ndarray:
        """Flag the rows that each fold's models learn from, shape (N_FOLDS, n).

        They are the rows of the other folds, and those of any action that the other folds lack.
        """
        trains, actions = self.fold != np.arange(N_FOLDS)[:, None], self.log.action_index
        return np.array([train | ~np.isin(actions, actions[train]) for train in trains])

    @cached_property
    def first(self) -> ndarray:
        """Flag the first row of each episode."""
        return np.diff(self.episodes, prepend=-1) > 0

    @cached_property
    def keys(self) -> list[ndarray]:
        """A hash of each state, and of each next state."""
        frames = (pd.DataFrame(x + 0.0) for x in (self.log.states, self.log.next_states))
        return [pd.util.hash_pandas_object(frame, index=False).to_numpy() for frame in frames]

    @cached_property
    def linked(self) -> ndarray:
        """Flag the rows that lead to the row after them."""
        leads = (np.roll(self.keys[0], -1) == self.keys[1]) & ~self.log.terminal
        return leads & ~np.roll(self.first, -1)

    @cached_property
    def lingers(self) -> bool:
        """Whether an action sometimes leaves a state as it is, and sometimes does not."""
        stays = pd.Series((self.keys[0] == self.keys[1]) & ~self.log.terminal)
        return (stays.groupby([self.keys[0], self.log.action_index]).nunique() > 1).any()

    @cached_property
    def starts(self) -> ndarray:
        """The chance of starting at each row."""
        return self.first / self.first.sum()

    @cached_property
    def level(self) -> float:
        """The one value for all states whose Bellman residuals sum to zero."""
        return self.log.rewards.sum() / (1 - self.onward).sum()

    @cached_property
    def surprises(self) -> ndarray:
        """Those residuals: the rewards, less what every policy would earn alike."""
        return self.log.rewards - (1 - self.onward) * self.level

    @cached_property
    def onward(self) -> ndarray:
        """How much each row's next state counts: gamma, or 0 on a terminal row."""
        return self.gamma * ~self.log.terminal

    @cached_property
    def ranks(self) -> list[ndarray]:
        """The states and the next states, as ranks."""
        return ranked(self.log.states, self.log.next_states)

    @cached_property
    def measured(self) -> ndarray:
        """Flag the columns that are measurements, and not counts or labels."""
        columns = self.log.states.T
        return np.array([len(np.unique(x)) > len(x) / 10 and (x % 1).any() for x in columns])

    @cached_property
    def points(self) -> Points:
        """The states, ready for boosting."""
        columns = self.log.columns
        labels = columns.numberings if isinstance(columns, Columns) else None
        return Points(self.log.states, labels)

    @property
    def large_enough(self) -> bool:
        """Whether an interval can be trusted."""
        return self.first.sum() >= MIN_EPISODES and len(self.log) >= MIN_ROWS

    @property
    def blind(self) -> Layout:
        """The layout of a model that takes all actions for one."""
        return Layout(np.zeros(1), False, self.log.states.shape[1])

    def taken(self, layout: Layout) -> ndarray:
        """Return the number of each row's action, in the log's own layout or the blind one."""
        return self.log.action_index.clip(max=len(layout.actions) - 1)

    def own(self, by_fold: ndarray) -> ndarray:
        """Take each row's entry from its own fold's array, or from the only one."""
        return by_fold[self.fold % len(by_fold), np.arange(len(self.fold))]

    def held_out(
        self, models: Sequence[Callable[[ndarray], ndarray]], X: ndarray, rows: Any = slice(None)
    ) -> ndarray:
        """Give the input of each of the rows to the model of its own fold."""
        fold = self.fold[rows]
        parts = [models[k](X[fold == k]) for k in np.unique(fold)]
        return np.concatenate(parts)[np.argsort(np.argsort(fold, kind="stable"))]
