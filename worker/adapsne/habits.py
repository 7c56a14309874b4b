"""Wrong labels that come of a habit: one class is often called by another's name."""

from collections import defaultdict

import numpy as np

from adapsne.arrays import Codes, Floats, Ints, rank_within

PLAIN_SHARE = 0.6
RAREST_HABIT = 0.025
# Two standard deviations of a depth that is uniform from 0 to 1.
EVEN_DEPTH = 0.58


def find_habits(
    classes: Codes, rivals: Ints, rival_chances: Floats, own_chances: Floats
) -> dict[tuple[int, int], float]:
    """For (class, label): how often the plainest rows of the class bear that label. Overlap seldom reaches those."""
    predicted = np.where(own_chances >= rival_chances, classes, rivals)
    order = np.argsort(-np.maximum(own_chances, rival_chances), kind="stable")
    predicted, classes = predicted[order], classes[order]
    sizes = np.bincount(predicted)
    depths = rank_within(predicted) / (PLAIN_SHARE * sizes[predicted])
    strays = (depths < 1) & (predicted != classes)
    found = defaultdict(list)
    for class_code, label, depth in zip(predicted[strays], classes[strays], depths[strays], strict=True):
        found[class_code, label].append(depth)
    habits, all_strays, other_labels = {}, np.bincount(predicted[strays]), max(int(classes.max()) - 1, 1)
    for pair, stray_depths in found.items():
        count = len(stray_depths)
        # Less what the class's other wrong labels get, and two standard errors, since a few odd rows make no habit.
        usual = (all_strays[pair[0]] - count) / other_labels
        rate = (count - usual - 2 * count**0.5) / (PLAIN_SHARE * sizes[pair[0]])
        # A habit strikes at every depth alike, while overlap thins out towards the plainest rows.
        if rate > RAREST_HABIT and np.mean(stray_depths) < 0.5 + EVEN_DEPTH / count**0.5:
            habits[pair] = rate
    return habits
