"""Sampled selection against greedy selection, and against learning from everything."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fqilib as fq
from fqilib import book

from .measure import span, table, timed


def _learn(sample: fq.Transitions, size: int | None) -> fq.QFunction:
    if size:
        sample = sample[fq.select_concise(sample, size, 0.5, random_state=0).indices]
    return fq.fitted_q_iteration(sample, 0.5, 10, model="joint", random_state=0)


def report(folder: Path, tiny: bool) -> Iterator[str]:
    maze, (n, size, n_seeds) = fq.Maze(), (300, 10, 1) if tiny else (10_000, 1000, 5)
    test, rows, seconds = book.MazeTest(maze), [], []
    _learn(fq.collect(maze, 50, random_state=0), 5)
    for method in ("greedy", "sampled"):
        runs = []
        for seed in range(n_seeds):
            sample = fq.collect(maze, n, random_state=seed)
            took, chosen = timed(
                fq.select_concise, sample, size, 0.5, method=method, random_state=seed
            )
            qs = test.learn(sample[chosen.indices], seed)
            runs.append([took, test.error(qs).max(), test.loss(qs).max()])
        took, errors, losses = np.transpose(runs)
        rows.append([method, span(took, 1), span(errors), span(losses)])
        seconds.append(np.median(took))
    yield (
        f"Choosing {size:,} from {n:,}, sampling is {seconds[0] / seconds[1]:.0f} times as fast as "
        f"greedy selection. The table gives medians and ranges over {n_seeds} seeds."
    )
    yield table(["Method", "Seconds", "ε on the grid", "Largest loss"], rows)

    sizes, size = ([100, 200], 20) if tiny else ([3000, 10_000, 30_000, 100_000, 1_000_000], 500)
    rows, times = [], []
    for n in sizes:
        sample = fq.collect(maze, n, random_state=0)
        whole, q = timed(_learn, sample, None)
        repeats = sorted((timed(_learn, sample, size) for _ in range(3)), key=lambda run: run[0])
        concise, small_q = repeats[1]
        losses = [f"{test.exact.loss(x.greedy).mean():.4f}" for x in (q, small_q)]
        rows.append(
            [f"{n:,}", f"{whole:.2f}", f"{concise:.2f}", f"{whole / concise:.1f}×", *losses]
        )
        times.append([whole, concise])
    yield (
        f"Next, learning from a whole sample is set against choosing {size} and using those. "
        "The latter's time is a median of three."
    )
    yield table(
        ["Sample", "All (s)", "Chosen (s)", "Ratio", "Mean loss, all", "Mean loss, chosen"], rows
    )
    fig, ax = book.subplots(height=3.2)
    ax.loglog(sizes, np.array(times)[:, 0], "o-", label="learn from all")
    ax.loglog(sizes, np.array(times)[:, 1], "s--", label=f"choose {size}, then learn")
    ax.set(xlabel="transitions in the sample", ylabel="seconds")
    ax.legend()
    fig.savefig(folder / "selection.png", dpi=140)
