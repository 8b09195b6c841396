"""Families that were written after the estimator's design was settled."""

from functools import cached_property

import numpy as np
from numpy import ndarray

from .family import ManySteps, OneStep, either, gaussian, logistic, noise
from .tabular import Table


def friedman(x: ndarray) -> ndarray:
    return np.sin(np.pi * x[:, 0] * x[:, 1]) + 2 * (x[:, 2] - 0.5) ** 2 + x[:, 3] + x[:, 4] / 2


def incomes(n: int, rng: np.random.Generator) -> ndarray:
    return np.column_stack([rng.lognormal(0, 1.2, n), rng.poisson(2, n), rng.random((n, 3))])


def need(x: ndarray) -> ndarray:
    return np.log1p(x[:, 0]) * (x[:, 1] > 1) + np.cos(6 * x[:, 2]) / 2


def dose_habit(x: ndarray) -> ndarray:
    return 0.15 + np.exp(-(((np.arange(25) - 12 - 5 * np.tanh(x[:, :1])) / 5) ** 2))


def stock(x: ndarray, u: ndarray, rng: np.random.Generator) -> tuple:
    """Stock on hand, the level of demand, and the day of the week."""
    held = np.minimum(x[:, 0] + 3 * u, 15)
    sold = np.minimum(held, rng.poisson(np.exp(1 + 0.4 * x[:, 1]) * (1 + (x[:, 2] > 4) / 2)))
    demand = 0.8 * x[:, 1] + 0.6 * rng.normal(size=len(x))
    following = np.column_stack([held - sold, demand, (x[:, 2] + 1) % 7])
    return following, 2 * sold - 2.4 * u - 0.15 * held - (u > 0), False


def course(x: ndarray, u: ndarray, rng: np.random.Generator) -> tuple:
    """Three visits. Treatment helps the severely ill, and harms the frail."""
    y = 0.8 * x + 0.5 * rng.normal(size=x.shape)
    y[:, 0] = x[:, 0] + 1
    y[:, 1] += u * (0.6 * (x[:, 2] > 0.5) - 0.8 * logistic(3 * x[:, 1])) + 0.2 * x[:, 3] * x[:, 4]
    died = rng.random(len(x)) < logistic(y[:, 1] - 2.5)
    return y, 1.0 * (~died & (x[:, 0] == 2)), died | (x[:, 0] == 2)


class Garnet(Table):
    """A random finite problem with 60 states, seen as a row and a column number."""

    @cached_property
    def tables(self) -> dict[str, ndarray]:
        rng, moves = np.random.default_rng(0), np.zeros((60, 3, 60))
        for place in np.ndindex(60, 3):
            moves[*place, rng.choice(60, 4, replace=False)] = rng.dirichlet(np.ones(4))
        return {
            "first": np.full(60, 1 / 60),
            "habit": 0.1 + 0.7 * rng.dirichlet(np.ones(3), 60),
            "moves": moves,
            "payments": rng.normal(size=(60, 1, 1)) + 0.3 * rng.normal(size=(60, 3, 1)) + 0 * moves,
            "seen": 1.0 * np.indices((6, 10)).reshape(2, 60, 1).transpose(1, 2, 0),
        }


UNSEEN = {
    "twenty inputs": OneStep(
        about="Friedman's function of 5 among 20 inputs drives both treatment and outcome",
        size=3000,
        states=lambda n, rng: rng.random((n, 20)),
        habit=lambda x: either(logistic(2.5 * (friedman(x) - 1.44)).clip(0.1, 0.9)),
        means=lambda x: np.column_stack([friedman(x), friedman(x) + x[:, 0] + x[:, 7] - 1]),
        noise=noise(0.5),
    ),
    "skewed": OneStep(
        about="A useless treatment, with skewed inputs and heavy-tailed noise",
        size=3000,
        useless=True,
        states=incomes,
        habit=lambda x: either(0.1 + 0.8 * logistic(2 * need(x) - 1)),
        means=lambda x: np.column_stack([need(x), need(x)]),
        noise=lambda mean, u, rng: mean + 0.4 * (rng.lognormal(size=len(u)) - np.exp(0.5)),
    ),
    "doses": OneStep(
        about="25 doses, of which the best depends on 2 inputs",
        size=6000,
        states=gaussian(2),
        habit=dose_habit,
        means=lambda x: (
            x[:, :1] - ((np.arange(25) - 12 - 4 * np.sin(x[:, 1:] + x[:, :1])) / 8) ** 2
        ),
        noise=noise(0.5),
    ),
    "disasters": OneStep(
        about="An action pays 1, but loses 300 once in 200 uses",
        size=2000,
        states=gaussian(3),
        habit=lambda x: either(logistic(x[:, 0]).clip(0.2, 0.8)),
        means=lambda x: np.column_stack([np.tanh(x[:, 1]), np.tanh(x[:, 1]) - 0.5]),
        noise=lambda mean, u, rng: mean + u * (1.5 - 300 * (rng.random(len(u)) < 0.005)),
    ),
    "stock": ManySteps(
        about="Ordering stock against drifting demand, cut short after 28 days",
        size=200,
        gamma=0.95,
        length=28,
        states=lambda n, rng: np.column_stack(
            [rng.integers(8, size=n), rng.normal(size=n), rng.integers(7, size=n)]
        ),
        habit=lambda x: 0.3 + 2 * (np.arange(4) == np.clip(2 - x[:, :1] // 3, 0, 3)),
        move=stock,
        noise=0,
        rollouts=4000,
    ),
    "three visits": ManySteps(
        about="Survival over three visits, where the sick are treated more; 12 inputs",
        size=1500,
        length=3,
        states=lambda n, rng: np.column_stack([np.zeros(n), rng.normal(size=(n, 11))]),
        habit=lambda x: either(0.15 + 0.7 * logistic(1.5 * x[:, 1] + x[:, 3] * x[:, 4])),
        move=course,
        noise=0,
    ),
    "random table": Garnet(
        about="A random problem of 60 states and 3 actions, cut short after 20 steps",
        size=250,
        gamma=0.9,
        length=20,
        noise=1,
    ),
}
