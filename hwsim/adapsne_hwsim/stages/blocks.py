"""A job's blocks as columns, and which of each block's arrays do not fit on the chip."""

from typing import get_args

import numpy as np

from adapsne_hwsim.columns import Column, Mask, columns
from adapsne_hwsim.datapaths import LINK_COPIES, LINK_WORDS, STATE_WORDS, WORD_BYTES
from adapsne_hwsim.hardware import Design
from adapsne_protocol.work import SigmaSearch, Work


class Blocks:
    def __init__(self, work: Work, design: Design) -> None:
        maps = work.maps
        self.rows, self.dims, self.neighbours, self.entropy_cells, self.cells, self.equal_area = columns(
            (m.rows, m.dims, m.neighbours, m.entropy_cells, m.cells, m.equal_area) for m in maps
        )
        self.rounds, self.fireworks, generations, evaluations = columns(
            (m.rounds, m.fireworks, m.sigma_generations, m.sigma_evaluations) for m in maps
        )
        self.iterations, attractions, repulsions = columns((m.iterations, m.attractions, m.repulsions) for m in maps)
        self.once = np.ones_like(self.rows)
        self.searches = _searches(work)

        rounds, iterations = np.maximum(self.rounds, 1), np.maximum(self.iterations, 1)
        self.generations_a_round, self.evaluations_a_round = generations / rounds, evaluations / rounds
        self.affinities, self.pairs_a_step = attractions / iterations, repulsions / iterations
        self.links = self.rows * self.neighbours
        # Rows that were projected or narrowed are stored in the chip's own words.
        as_given = (self.dims == work.dims) & all(step.stage != "projection" for step in work.added)
        self.words_a_value: Column = np.where(as_given, work.value_bytes / WORD_BYTES, 1)
        self.state_spills, self.affinities_spill, self.links_spill = _spills(
            design, STATE_WORDS * self.rows, LINK_WORDS * self.affinities, LINK_COPIES * LINK_WORDS * self.links
        )


def _searches(work: Work) -> dict[SigmaSearch, Mask | bool]:
    names = [block.search for block in work.maps]
    if len(set(names)) == 1:
        return {names[0]: True}
    return {name: np.array(names) == name for name in get_args(SigmaSearch)}


def _spills(design: Design, *sizes_words: Column) -> list[Mask | bool]:
    """Arrays enter the buffer whole, most used first. From the first that does not fit, they stay in DRAM."""
    overflows = np.cumsum(sizes_words, axis=0) > design.bank_words("buffer")
    return [overflow if overflow.any() else False for overflow in overflows]
