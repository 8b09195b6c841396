"""A workshop's pumps: an untidy log for the last chapters, whose true values can be computed."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from ..exact import FiniteMDP

N_WEEKS, FAILURE_COST = 30, 40
TEMPERATURES = np.arange(10, 31)


class Pumps:
    """State number 2 * wear + heavy. ``moves`` lacks, in each row, the chance of a failure."""

    gamma, actions = 0.9, np.array(["replace", "run", "service"])

    def __init__(self) -> None:
        self.wear, self.heavy = wear, heavy = np.indices((101, 2)).reshape(2, -1)
        self.states = pd.DataFrame({"wear": wear, "load": np.where(heavy, "heavy", "light")})
        self.risk = np.maximum(wear - 50, 0) ** 2 / 5000
        self.profit = np.column_stack([0 * wear - 20, 10 + 4 * heavy - wear / 10, 0 * wear - 3])
        self.habit = np.column_stack([0.15 * (wear >= 40), 0 * wear, 0.08 + 0.12 * (wear >= 60)])
        self.habit[:, 1] = 1 - self.habit.sum(axis=1)
        self.moves, self.rewards = np.zeros((202, 3, 202)), self.profit.copy()
        for state, action in np.ndindex(202, 3):
            following = self._outcomes(state, action)
            np.add.at(self.moves[state, action], following, 1 / len(following))
        self.moves[:, 1] *= 1 - self.risk[:, None]
        self.rewards[:, 1] -= FAILURE_COST * self.risk

    def _outcomes(self, state: int, action: int) -> ndarray:
        """The equally likely next states, if the pump does not fail."""
        wear = self.wear[state]
        running = np.minimum(wear + np.arange(11 + 10 * self.heavy[state]), 100)
        return (2 * np.array([[0], running, [wear // 2]][action])[:, None] + [0, 1]).ravel()

    def _record(self, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
        state = int(rng.integers(2))  # A new pump, under either load.
        for week in range(N_WEEKS + 1):
            load, room = ["light", "heavy"][self.heavy[state]], rng.choice(TEMPERATURES)
            row = {"week": week, "wear": self.wear[state], "load": load, "room": room}
            if week == N_WEEKS:
                yield row
                return
            action = rng.choice(3, p=self.habit[state])
            failed = action == 1 and rng.random() < self.risk[state]
            profit = self.profit[state, action] - FAILURE_COST * failed + rng.normal(0, 4)
            row |= {"action": self.actions[action], "profit": round(profit, 2)}
            yield row | {"failed": "yes" if failed else "no"}
            if failed:
                return
            state = rng.choice(self._outcomes(state, action))

    def csv(self, n_pumps: int = 500, seed: int = 0) -> io.StringIO:
        """Return the workshop's records, as an open CSV file."""
        rng = np.random.default_rng(seed)
        rows = [{"pump": pump} | row for pump in range(n_pumps) for row in self._record(rng)]
        return io.StringIO(pd.DataFrame(rows).to_csv(index=False))

    def best(self) -> float:
        """Return the most that a new pump can be expected to earn."""
        return float(FiniteMDP(self.rewards, self.moves, self.gamma).optimal_q()[:2].max(1).mean())

    def value(self, rule: Callable[[pd.DataFrame], Any]) -> float:
        """Return what a new pump is expected to earn under a rule."""
        chosen = [np.asarray(rule(self.states.assign(room=t)))[:, None] for t in TEMPERATURES]
        chances = np.mean(np.array(chosen) == self.actions, axis=0)
        rewards = (chances * self.rewards).sum(axis=1, keepdims=True)
        moves = (chances[..., None] * self.moves).sum(axis=1, keepdims=True)
        return float(FiniteMDP(rewards, moves, self.gamma).optimal_q()[:2].mean())
