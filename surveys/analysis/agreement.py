"""How far annotators agree with each other, and where they do not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from surveys.analysis.clustering import Codes, distinct, renumber
from surveys.analysis.inference import wilson
from surveys.analysis.judgments import MAX_SYSTEMS, Judgments, Votes
from surveys.analysis.results import Agreement, Dispute

TIE = MAX_SYSTEMS
MAX_DISPUTES = 5
MAX_REASONS = 6


def chosen(votes: Votes) -> Codes:
    return np.select([votes.first_score == 1, votes.first_score == 0], [votes.first, votes.second], TIE)


def agreements(votes: Votes, alpha: float) -> tuple[Agreement | None, Agreement | None]:
    """Agreement on the system chosen and, if no item was shown in both orders, on the side chosen."""
    unit = votes.units()
    # Someone who answers an item twice has not found a second person who agrees.
    once = np.unique(votes.annotator * distinct(unit) + unit, return_index=True)[1]
    kept = once[np.bincount(unit[once])[unit[once]] > 1]
    if not len(kept):
        return None, None
    votes, unit = votes.take(kept), renumber(unit[kept])
    on_system = _agreement(unit, chosen(votes), votes.source, alpha)
    if distinct(renumber(2 * unit + (votes.first < votes.second))) > distinct(unit):
        return on_system, None
    return on_system, _agreement(unit, (2 * votes.first_score).astype(np.intp), votes.source, alpha)


def _agreement(unit: Codes, category: Codes, source: Codes, level: float) -> Agreement:
    """Krippendorff's nominal alpha and Fleiss' kappa, from counts: a table of annotators by items is too large."""
    count, cell = len(unit), renumber(unit * (TIE + 1) + category)
    size = np.bincount(unit)[unit]
    dissent = (size - np.bincount(cell)[cell]) / (size - 1)  # the share of an item's other judgments that differ
    raw = 1 - float((dissent / size).sum() / distinct(unit))
    by_chance = (count - np.bincount(category)[category]) / (count - 1)
    if not by_chance.any():
        return Agreement(distinct(unit), raw, None, None, None)
    pooled = float(((np.bincount(category, 1 / size) / distinct(unit)) ** 2).sum())
    observed, expected = float(dissent.mean()), float(by_chance.mean())
    influence = (dissent - observed - 2 * observed / expected * (by_chance - expected)) / count
    interval = _alpha_interval(observed, expected, np.bincount(renumber(source), influence), distinct(unit), level)
    return Agreement(distinct(unit), raw, 1 - observed / expected, interval, (raw - pooled) / (1 - pooled))


def _alpha_interval(
    observed: float, expected: float, influences: NDArray[Any], items: int, level: float
) -> tuple[float, float] | None:
    """The delta method over sources, bent like Wilson's interval so that perfect agreement still has a width."""
    sources = len(influences)
    if sources < 2:
        return None
    variance = float(influences @ influences) * sources / (sources - 1)
    size = observed * (1 - observed) / variance if variance > 1e-15 and 0 < observed < 1 else items
    low, high = wilson(np.array(observed), np.array(size), special.stdtrit(sources - 1, 1 - level / 2))
    alpha = 1 - observed / expected
    return min(max(1 - float(high) / expected, -1.0), alpha), 1 - float(low) / expected


def most_disputed(judgments: Judgments, votes: Votes) -> list[Dispute]:
    """The pairs with the most votes on their losing side, and of those the closest."""
    unit = votes.units()
    score = votes.scores(np.minimum(votes.first, votes.second))
    wins, losses = np.bincount(unit, score == 1), np.bincount(unit, score == 0)
    minority, first_seen = np.minimum(wins, losses), np.unique(unit, return_index=True)[1]
    names = dict(enumerate(judgments.labels("system_a"))) | {TIE: "tie"}
    disputes = []
    for code in np.lexsort((first_seen, np.abs(wins - losses), -minority))[:MAX_DISPUTES]:
        if not minority[code]:
            break
        rows = np.flatnonzero(unit == code)
        picks = chosen(votes.take(rows))
        counts = {names[pick]: int(number) for pick, number in zip(*np.unique(picks, return_counts=True), strict=True)}
        reasons = [
            (names[pick], judgments.label("reason", row)) for pick, row in zip(picks, rows.tolist(), strict=True)
        ]
        given = [reason for reason in reasons if reason[1]][:MAX_REASONS]
        disputes.append(Dispute(judgments.label("item", int(rows[0])), dict(sorted(counts.items())), given))
    return disputes
