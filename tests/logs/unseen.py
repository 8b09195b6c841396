"""Families that were written after the estimator's design was settled."""

import numpy as np
from numpy import ndarray

from .family import Labelled, ManySteps, OneStep, either, gaussian, logistic, noise


def friedman(x: ndarray) -> ndarray:
    return np.sin(np.pi * x[:, 0] * x[:, 1]) + 2 * (x[:, 2] - 0.5) ** 2 + x[:, 3] + x[:, 4] / 2


def incomes(n: int, rng: np.random.Generator) -> ndarray:
    return np.column_stack([rng.lognormal(0, 1.2, n), rng.poisson(2, n), rng.random((n, 3))])


def need(x: ndarray) -> ndarray:
    return np.log1p(x[:, 0]) * (x[:, 1] > 1) + np.cos(6 * x[:, 2]) / 2


def dose_habit(x: ndarray) -> ndarray:
    return 0.15 + np.exp(-(((np.arange(25) - 12 - 5 * np.tanh(x[:, :1])) / 5) ** 2))


def course(x: ndarray, u: ndarray, rng: np.random.Generator) -> tuple:
    """Three visits. Treatment helps the severely ill, and harms the frail."""
    y = 0.8 * x + 0.5 * rng.normal(size=x.shape)
    y[:, 0] = x[:, 0] + 1
    y[:, 1] += u * (0.6 * (x[:, 2] > 0.5) - 0.8 * logistic(3 * x[:, 1])) + 0.2 * x[:, 3] * x[:, 4]
    died = rng.random(len(x)) < logistic(y[:, 1] - 2.5)
    return y, 1.0 * (~died & (x[:, 0] == 2)), died | (x[:, 0] == 2)


def queue(x: ndarray, u: ndarray, rng: np.random.Generator) -> tuple:
    """Two queues share a server. The other three inputs are noise."""
    lengths = x[:, :2] - np.eye(2)[u] * (rng.random((len(x), 2)) < [0.8, 0.6])
    lengths = np.minimum(lengths.clip(min=0) + (rng.random((len(x), 2)) < 0.25), 8)
    return np.hstack([lengths, rng.random((len(x), 3))]), -x[:, 0] - 2 * x[:, 1], False


def balance(x: ndarray, u: ndarray, rng: np.random.Generator) -> tuple:
    """The angle and the speed of a pole that is pushed either way, or left alone."""
    speed = 0.9 * x[:, 1] + 0.2 * np.sin(x[:, 0]) + 0.2 * (u - 1) + 0.1 * rng.normal(size=len(x))
    angle = x[:, 0] + 0.3 * speed
    return np.column_stack([angle, speed]), np.cos(2 * angle) - 0.1 * (u != 1), abs(angle) > 1


QUIRKS = np.random.default_rng(0).normal(size=(3, 200))


def quirk(kind: int, codes: ndarray) -> ndarray:
    return QUIRKS[kind, codes.astype(int)]


def visits(n: int, rng: np.random.Generator) -> ndarray:
    """A clinic, of which a few are large; a diagnosis; an age; and two measurements."""
    labels = [120 * rng.random(n) ** 2 // 1, rng.integers(20, size=n)]
    return np.column_stack([*labels, rng.integers(18, 90, size=n), rng.normal(size=(n, 2))])


def risk(x: ndarray) -> ndarray:
    return 0.6 * quirk(0, x[:, 0]) + 0.6 * quirk(1, x[:, 1]) * (x[:, 2] / 54) + 0.4 * abs(x[:, 3])


def traffic(x: ndarray) -> ndarray:
    """Three weeks, in seconds: a rush each evening, quiet weekends, and growth."""
    day = (x[:, 0] - 1.7e9) / 86400
    return (
        np.exp(-8 * (day % 1 - 0.75) ** 2) * (1 + (day % 7 < 5)) + day / 40 + np.tanh(x[:, 1]) / 3
    )


def ward(x: ndarray, u: ndarray, rng: np.random.Generator) -> tuple:
    """A ward's number, which stays, and three signs, which drift as the ward's care makes them."""
    y = 0.7 * x + 0.5 * rng.normal(size=x.shape)
    y[:, 0], y[:, 1] = x[:, 0], y[:, 1] + 0.4 * quirk(2, x[:, 0])
    return y, np.tanh(x[:, 1]) + 0.3 * quirk(2, x[:, 0]), rng.random(len(x)) < 0.2


def tutor(x: ndarray, u: ndarray, rng: np.random.Generator) -> tuple:
    """Eight skills, of which tutoring lifts the first six. It costs, and marks level off."""
    y = 0.8 * x + 0.45 * rng.normal(size=x.shape) + np.outer(u - 0.5, np.arange(8) < 6) / 5
    marks = np.tanh(x[:, :6].sum(axis=1) / 3) + 0.2 * x[:, 0] * x[:, 7]
    return y, marks - 0.1 * u, rng.random(len(x)) < 0.05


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
    "three visits": ManySteps(
        about="Survival over three visits, where the sick are treated more; 12 inputs",
        size=1500,
        length=3,
        states=lambda n, rng: np.column_stack([np.zeros(n), rng.normal(size=(n, 11))]),
        habit=lambda x: either(0.15 + 0.7 * logistic(1.5 * x[:, 1] + x[:, 3] * x[:, 4])),
        move=course,
        noise=0,
    ),
    "queues": ManySteps(
        about="Serving one of two queues, cut short after 40 steps; 5 inputs",
        size=120,
        gamma=0.9,
        length=40,
        states=lambda n, rng: np.hstack([rng.integers(4, size=(n, 2)), rng.random((n, 3))]),
        habit=lambda x: either(0.15 + 0.7 * logistic(x[:, 1] - x[:, 0])),
        move=queue,
        noise=1,
        rollouts=5000,
    ),
    "pole": ManySteps(
        about="Balancing a pole in gusts, from a clumsy controller's log",
        size=250,
        gamma=0.95,
        length=40,
        states=lambda n, rng: 0.25 * rng.normal(size=(n, 2)),
        habit=lambda x: 1 + 0.6 * (np.arange(3) == 1 - np.sign(x[:, :1])),
        move=balance,
        noise=0.2,
        rollouts=2000,
    ),
    "clinics": Labelled(
        about="120 clinics and 20 diagnoses, as text, sway both treatment and outcome",
        size=4000,
        n_labels=2,
        states=visits,
        habit=lambda x: either(0.1 + 0.8 * logistic(1.5 * risk(x))),
        means=lambda x: -risk(x)[:, None] + np.outer(0.3 * quirk(2, x[:, 1]) + x[:, 4] / 5, [0, 1]),
        noise=noise(1),
    ),
    "evenings": OneStep(
        about="A useless banner, shown more in each evening's rush; the time is in seconds",
        size=6000,
        useless=True,
        states=lambda n, rng: np.column_stack(
            [1.7e9 + rng.integers(21 * 86400, size=n), rng.normal(size=(n, 3))]
        ),
        habit=lambda x: either(logistic(1.5 * traffic(x) - 2)),
        means=lambda x: np.exp(traffic(x) / 2)[:, None] * np.ones(2),
        noise=lambda mean, u, rng: rng.poisson(mean),
    ),
    "wards": ManySteps(
        about="A useless drug, given more on the better of 60 wards, over stays of 5 days",
        size=800,
        useless=True,
        length=100,
        states=lambda n, rng: np.column_stack([rng.integers(60, size=n), rng.normal(size=(n, 3))]),
        habit=lambda x: either(0.15 + 0.7 * logistic(1.5 * quirk(2, x[:, 0]) - x[:, 2])),
        move=ward,
        noise=0.5,
    ),
    "tutoring": ManySteps(
        about="Tutoring, given more to the weak, slowly lifts 6 of 8 skills; cut short at 15 weeks",
        size=400,
        gamma=0.85,
        length=15,
        states=gaussian(8),
        habit=lambda x: either(0.2 + 0.6 * logistic(-x[:, 0] - abs(x[:, 1]) + 0.8)),
        move=tutor,
        noise=0.3,
    ),
}
