"""How much less judgments tell us because annotators and pairs repeat.

The variance is two-way cluster-robust (Cameron, Gelbach and Miller 2011), with the small-sample correction and
degrees of freedom of Bell and McCaffrey (2002). Outcomes have the shape (studies, judgments), so that a simulation can
put thousands of studies with one design through the very code that analyses a real one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

# Correlations within a cluster. The first only sets how much unequal cluster sizes cost in degrees of freedom. The
# others stand in where near-unanimous data cannot show how clusters differ in their rate, or in a gap between rates.
WORKING_CORRELATION = 0.1
HIDDEN_CORRELATION = 0.25
HIDDEN_GAP_CORRELATION = 0.03


def renumber(codes: Codes) -> Codes:
    """Number the distinct codes from 0, without gaps."""
    if len(codes) and codes.max() < 8 * len(codes):
        return np.cumsum(np.bincount(codes) > 0)[codes] - 1
    return np.unique(codes, return_inverse=True)[1]


def distinct(codes: Codes) -> int:
    """How many clusters there are, given codes without gaps."""
    return int(codes.max(initial=-1)) + 1


@dataclass(frozen=True)
class Clusters:
    """The ways in which judgments hang together: by annotator, by source, by both, or not at all."""

    ways: tuple[Codes, ...]
    shared: Codes | None = None
    """With two ways, the clusters of judgments that have both in common."""

    @classmethod
    def of(cls, annotator: Codes, source: Codes) -> "Clusters":
        # A lone annotator or source cannot be generalised from, so the result is conditional on it.
        ways = tuple(way for way in (renumber(annotator), renumber(source)) if distinct(way) > 1)
        if not ways:
            return cls((np.zeros_like(annotator),) if len(annotator) > 1 else ())
        ways = tuple(way for way in ways if distinct(way) < len(way))
        if len(ways) < 2:
            return cls(ways)
        shared = renumber(ways[0] * distinct(ways[1]) + ways[1])
        for inner, outer in (ways, ways[::-1]):
            if distinct(inner) == distinct(shared):
                return cls((outer,))
        return cls(ways, shared)

    @property
    def independent(self) -> bool:
        return not self.ways


class Precision(NamedTuple):
    """What is known about the mean of each arm."""

    means: Floats  # (studies, arms)
    sizes: Floats  # (studies, arms): as many independent judgments would be as informative
    df: Floats  # (studies,)


def _sums(values: Floats, codes: Codes, size: int) -> Floats:
    """Sum each row of values by code."""
    rows = len(values)
    index = codes + size * np.arange(rows)[:, None] if rows > 1 else codes
    return np.bincount(index.ravel(), values.ravel(), rows * size).astype(float, copy=False).reshape(rows, size)


class _Way:
    """The parts of a cluster-robust variance that depend on the design alone."""

    def __init__(self, codes: Codes, arm: Codes, arms: int, weights: Floats) -> None:
        self.shape = (arms, distinct(codes))
        self.cells = arm * self.shape[1] + codes
        self.shares = np.bincount(self.cells, weights, arms * self.shape[1]).reshape(self.shape)
        self.squares = np.bincount(self.cells, weights**2, arms * self.shape[1]).reshape(self.shape)
        self.signs = np.array([[1.0], [-1.0]])[:arms]
        self.estimable = self.shares.max() < 1 - 1e-9
        self.overlap = float((self.shares**2).sum() / arms)

    def variance(self, residuals: Floats) -> Floats:
        sums = _sums(residuals, self.cells, self.shares.size).reshape(-1, *self.shape)
        return ((sums * (self.signs / np.sqrt(1 - self.shares))).sum(axis=1) ** 2).sum(axis=1)

    def bias_and_df(self) -> tuple[float, float]:
        """The estimate's mean over its target, and its degrees of freedom, under the working correlation."""
        spread = self.squares + WORKING_CORRELATION * (self.shares**2 - self.squares)
        scale = 1 / np.sqrt(1 - self.shares)
        totals = spread.sum(axis=1, keepdims=True)
        # The clusters' corrected sums have the covariance diag(diagonal) + left.T @ right, which is never formed.
        diagonal = (scale**2 * spread).sum(axis=0)
        left = np.concatenate([scale * self.shares, scale * spread])
        right = np.concatenate([scale * (totals * self.shares - spread), -scale * self.shares])
        low_rank, inner = (left * right).sum(axis=0), right @ left.T
        trace = diagonal.sum() + low_rank.sum()
        return trace / totals.sum(), trace**2 / (diagonal @ (diagonal + 2 * low_rank) + (inner * inner.T).sum())

    def hidden_excess(self) -> float:
        """What hidden correlation would add to the variance, relative to that of independent judgments."""
        independent = self.squares.sum()
        in_rate = max(((self.signs * self.shares).sum(axis=0) ** 2).sum() / independent - 1, 0)
        in_gap = (self.shares**2).sum() / independent - 1 if self.shape[0] == 2 else 0
        return HIDDEN_CORRELATION * in_rate + HIDDEN_GAP_CORRELATION * in_gap


def precision(
    outcomes: Floats, clusters: Clusters, arm: Codes | None = None, weights: Floats | None = None, step: float = 1
) -> Precision | None:
    """The precision of one mean, or, given `arm` (0 or 1 for each judgment), of the difference between two.

    Outcomes lie from 0 to 1, and `step` is the size of one point if they are ratings.
    None where an arm has fewer than two clusters, since nothing then shows how clusters vary.
    """
    count = outcomes.shape[1]
    arms = 1 if arm is None else 2
    arm = np.zeros(count, np.intp) if arm is None else arm
    weights = np.ones(count) if weights is None else weights
    totals = np.bincount(arm, weights, arms)
    if not totals.all():
        return None
    weights = weights / totals[arm]
    ways = [_Way(codes, arm, arms, weights) for codes in clusters.ways]
    if not all(way.estimable for way in ways):
        return None

    by_arm = (arm[:, None] == np.arange(arms)) * weights[:, None]
    means = np.clip(outcomes @ by_arm, 0, 1)
    sizes = 1 / (weights @ by_arm)
    spread = np.maximum(outcomes**2 @ by_arm - means**2, 0)
    # Ratings, and ties counted as halves, vary less than wins and losses do. Without them this factor is 1.
    sizes_of_binary = sizes * (means * (1 - means) + step**2 / sizes) / (spread + step**2 / sizes)
    if not ways:
        return Precision(means, sizes_of_binary, np.full(len(means), max(count - arms, 1.0)))

    # Variances from here on are relative to that of independent judgments.
    unit = np.maximum((spread / (sizes - 1)).sum(axis=1), 1e-12)
    residuals = (outcomes - means[:, arm]) * weights
    base, base_overlap = np.ones(len(means)), float((1 / sizes).mean())
    if clusters.shared is not None and distinct(clusters.shared) < count:
        shared = _Way(clusters.shared, arm, arms, weights)
        base, base_overlap = np.maximum(shared.variance(residuals) / unit, 1), shared.overlap
    unrelated = 1 - sum(way.overlap for way in ways) + base_overlap * (len(ways) - 1)
    if unrelated < 1e-9:
        return None

    majority = np.maximum(means, 1 - means).max(axis=1)
    inflation, noise, dfs = base.copy(), np.zeros(len(means)), []
    for way in ways:
        bias, df = way.bias_and_df()
        excess = np.maximum(way.variance(residuals) / bias / unit - base, 0)
        # Near unanimity, a few clusters can agree by luck and hide how much clusters differ.
        luck = majority ** (2 * (df + 1))
        excess += luck * np.maximum(way.hidden_excess() - excess, 0)
        # Centring on the sample's mean takes some of each way's variance out of the other's estimate.
        gain = (1 - way.overlap) / unrelated
        inflation += gain * excess
        noise += (gain * (base + excess)) ** 2 / df
        dfs.append(df)
    # Wilson's interval and the t quantile each allow for a small sample. One judgment back stops paying for it twice.
    effective = np.minimum(sizes_of_binary / inflation[:, None] + (arms == 1), sizes_of_binary)
    return Precision(means, effective, np.clip(inflation**2 / noise, min(dfs), sum(dfs)))
