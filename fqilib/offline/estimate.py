"""An estimate of a return, and its interval."""

from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray


@dataclass(frozen=True)
class NoEstimate:
    """Why the log cannot say: a key of ``report.CAUSES``, and the figure that it quotes."""

    cause: str
    amount: float = 0.0


@dataclass(frozen=True)
class Estimate:
    """A sum of one term for each episode. Pairs are (downwards, upwards).

    Attributes
    ----------
    terms
        Each episode's part of the value.
    jumps
        How far one more of the log's large surprises would move the value.
    slack
        Allowances for bias.
    unsteady
        Variance that the scatter of the terms does not show.
    limits
        What the log's worst and best rewards would add up to. No interval goes past them.
    """

    terms: ndarray
    jumps: ndarray = field(default_factory=lambda: np.zeros(2))
    slack: ndarray = field(default_factory=lambda: np.zeros(2))
    unsteady: float = 0.0
    limits: tuple[float, float] = (-np.inf, np.inf)

    @property
    def value(self) -> float:
        return float(self.terms.sum().clip(*self.limits))

    @property
    def variance(self) -> float:
        return float(len(self.terms) * self.terms.var(ddof=len(self.terms) > 1) + self.unsteady)

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% score interval, as for a Poisson count: events that are rarer in the log than in
        truth also make its variance look too small."""
        t = 1.96 + 2.5 / (len(self.terms) - 1)  # Student's quantile.
        lean = t * t * self.jumps / 2
        down, up = lean + np.sqrt(lean * lean + t * t * self.variance) + self.slack
        low, high = (self.terms.sum() + np.array([-down, up])).clip(*self.limits).tolist()
        return low, high

    def __sub__(self, other: "Estimate") -> "Estimate":
        jumps, slack = np.maximum(self.jumps, other.jumps[::-1]), self.slack + other.slack[::-1]
        limits = self.limits[0] - other.interval[1], self.limits[1] - other.interval[0]
        return Estimate(self.terms - other.terms, jumps, slack, self.unsteady, limits)
