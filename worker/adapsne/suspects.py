"""Stage 3: rows whose label is probably wrong.

Each label is taken to be right, and so explained by the row's neighbours and the discriminant, or else wrong: drawn
by chance, or from a habit of calling one class by another's name. Both rates are measured on the data, so clean data,
and data whose classes overlap, yield next to no suspects.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from adapsne.arrays import Arrays, Doubles, Floats, Ints, some_of
from adapsne.calibration import calibrate, class_chances
from adapsne.compiled import TINY
from adapsne.discriminant import Discriminant
from adapsne.floor import floor_shares, label_depths
from adapsne.habits import find_habits
from adapsne.projection import Space
from adapsne.run import Run
from adapsne.table import Table
from adapsne.votes import MOST_VOUCHING, NEIGHBOURS, ask_neighbours

FEWEST_ROWS = 4 * NEIGHBOURS
# A row with this share of its neighbours on its side is never a suspect, whatever the discriminant says.
VOUCHING_SHARE = 0.25
# Where wrong labels are common, some neighbours agree by chance. It then takes this many times that share, up to half.
VOUCHING_OVER_CHANCE = 2.5
# Nor is one whose nearest neighbour is this many times further than most rows', squared: nothing is known of it.
REMOTE_SPACING = 4
LEAST_CONFIDENCE = 0.5
ROWS_TO_CALIBRATE = 4096
SCORES_TO_CALIBRATE = 1 << 17
ROWS_TO_SURVEY = 16384


@dataclass(frozen=True)
class Suspects:
    """The most suspect first."""

    rows: Ints
    likely_classes: Ints
    confidences: Doubles
    labels_look_random: bool = False
    """Neighbours agree no more often than chance would have it."""


NO_SUSPECTS = Suspects(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


def find_suspects(rows: Ints, table: Table, space: Space, discriminant: Discriminant, run: Run) -> Suspects:
    """`rows` are the distinct, labelled ones."""
    if len(rows) < FEWEST_ROWS:
        return NO_SUSPECTS
    frequencies = discriminant.sizes / discriminant.sizes.sum()
    most = int(np.clip(SCORES_TO_CALIBRATE // len(frequencies), 512, ROWS_TO_CALIBRATE))
    sample, surveyed = some_of(rows, most, run.rng("suspects")), some_of(rows, ROWS_TO_SURVEY, run.rng("habits"))
    votes = ask_neighbours(rows, np.r_[sample, surveyed], table, space, run)
    chance = float(frequencies @ frequencies)
    look_random = bool(abs(votes.support[rows].mean() - chance) < 2 * np.sqrt(chance * (1 - chance) / len(rows)))

    def evidence(part: Ints, run: Run) -> Floats:
        """(3, rows, classes): the discriminant's view, the neighbours' and the prior."""
        scores = discriminant.scores(space.points[part], table.classes[part], run)
        cells = np.arange(len(part))[:, None] * len(frequencies) + votes.classes[votes.places[part]]
        shares = np.bincount(cells.ravel(), votes.shares[votes.places[part]].ravel(), scores.size).reshape(scores.shape)
        # Real classes have heavier tails than the discriminant's Gaussians, hence the root.
        views = (1 - np.sqrt(1 - scores), np.log1p(NEIGHBOURS * shares), np.log(frequencies))
        return np.stack(np.broadcast_arrays(*views), dtype=np.float32)

    dims, sampled = space.points.shape[1], evidence(sample, run)
    coefficients, wrong_rate = calibrate(sampled, table.classes[sample], frequencies, dims)

    def judge(part: Ints, run: Run) -> Arrays:
        """The likeliest other class, its chance, and the chance of the row's own."""
        chances, own = class_chances(evidence(part, run), coefficients), (np.arange(len(part)), table.classes[part])
        own_chances = chances[own]
        chances[own] = -1
        return chances.argmax(axis=1), chances.max(axis=1), own_chances

    surrounded = votes.spacing[rows] <= REMOTE_SPACING * np.quantile(votes.spacing[rows], 0.9)
    vouching = np.clip(VOUCHING_OVER_CHANCE * wrong_rate * frequencies, VOUCHING_SHARE, MOST_VOUCHING)
    # A class of one or two rows has nobody to vouch for it.
    has_peers = discriminant.sizes[table.classes[rows]] > 2
    doubted = rows[(votes.support[rows] < vouching[table.classes[rows]]) & surrounded & has_peers]
    if not len(doubted):
        return replace(NO_SUSPECTS, labels_look_random=look_random)
    rivals, rival_chances, surveyed_chances = run.share(judge, discriminant.tasks(surveyed))
    habits = find_habits(table.classes[surveyed], rivals, rival_chances, surveyed_chances)
    depths = partial(label_depths, sampled=class_chances(sampled, coefficients), frequencies=frequencies)
    likely, likely_chances, own_chances = run.share(judge, discriminant.tasks(doubted))
    classes = table.classes[doubted]
    by_chance = wrong_rate * frequencies[classes].astype(np.float64)
    by_habit = np.array([habits.get(pair, 0) for pair in zip(likely.tolist(), classes.tolist(), strict=True)])
    explanations = (
        by_chance * (1 - own_chances) / (by_chance + (1 - wrong_rate) * own_chances + TINY),
        floor_shares(depths(own_chances, classes), depths(surveyed_chances, table.classes[surveyed]), frequencies),
        # The calibrated chances have the habit in them, so its part is a share of them.
        np.minimum(by_habit * likely_chances / (own_chances + TINY), 1 - own_chances),
    )
    confidences = np.max(explanations, axis=0)
    order = np.argsort(-confidences, kind="stable")[: np.count_nonzero(confidences > LEAST_CONFIDENCE)]
    return Suspects(doubted[order], likely[order], confidences[order], look_random)
