"""The paper's systems, for comparison: full features, no cleaning, openTSNE, and random rows of equal-area cells."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from adapsne import mapping
from adapsne.affinities import LOWEST_PERPLEXITY, Neighbourhoods, conditional_affinities, find_neighbourhoods
from adapsne.arrays import Arrays, Floats, Ints, grouped, rank_within, split
from adapsne.blocks import cut_into_blocks
from adapsne.embedding import starting_map
from adapsne.entropy import Embed, Map, even_out, grid_cells, grid_entropy, grid_size
from adapsne.fireworks import Sigmas
from adapsne.neighbours import pairwise
from adapsne.outcome import MappedBlock, Outcome, pack_map, unpack_maps
from adapsne.plan import Block, plan_blocks
from adapsne.projection import Space
from adapsne.ranking import rank_exemplars
from adapsne.run import Run
from adapsne.scaling import Reader, make_reader
from adapsne.screening import unscreened
from adapsne.searches import FIREWORKS, search_as_printed, search_by_bisection, search_by_evolution
from adapsne.table import Table
from adapsne_protocol.results import Round
from adapsne_protocol.work import SigmaSearch

Search = Callable[[Floats, float, np.random.Generator], Sigmas]

SEARCHES: dict[str, tuple[SigmaSearch, Search]] = {
    "paper": ("fireworks", search_as_printed),
    "nms": ("evolution", search_by_evolution),
    "tsne": ("bisection", search_by_bisection),
}
PERPLEXITY = 30.0
# Whole classes of the paper's data sets fit. Only a larger group, or a wider row, is cut down to bound memory.
BLOCK_ROWS = 6144
WIDEST_ROW = 16384
EXAGGERATED_ITERATIONS, PLAIN_ITERATIONS = 250, 500
PERPLEXITY_STEP = 1
EPSILON = 1e-6


def select(table: Table, space: Space, run: Run) -> Outcome:
    screening, rows = unscreened(table), np.arange(len(table))
    budgets, groups = screening.class_budgets(run), grouped(rows, table.classes, len(table.class_names))
    picks: list[Ints] = []
    mapped: list[MappedBlock] = []
    if run.options.method == "random":
        drawn = random_rows(table, budgets, run.rng("random"))
        picks = [drawn[~table.included[drawn]]]
    else:
        parts = cut_into_blocks(space.points, groups, run, most_rows=BLOCK_ROWS)
        planned = plan_blocks(parts, budgets, np.ones(len(table), np.float32), table.fixed, screening)
        blocks = [block for block in planned if block.budget]
        run.report("mapping")
        if blocks:
            reader = make_reader(table, WIDEST_ROW, run)
            chosen, *packed = run.share(partial(_sample_block, reader), blocks, stage="mapping")
            picks, mapped = split(chosen, (block.budget for block in blocks)), unpack_maps(blocks, packed)[1]
    outcome = Outcome(
        rank_exemplars(table, rows[:0], picks, rows[:0]), screening, cut_into_blocks(space.points, groups, run), mapped
    )
    # These methods project and block the rows only to report on them, which no accelerator would do.
    run.work.added.clear()
    return outcome


def random_rows(table: Table, budgets: Ints, rng: np.random.Generator) -> Ints:
    """Each class's budget of its rows, the included ones among them."""
    rows = np.r_[np.flatnonzero(table.included), rng.permutation(np.flatnonzero(~table.fixed))]
    return rows[rank_within(table.classes[rows]) < budgets[table.classes[rows]]]  # type: ignore[no-any-return]


def _sample_block(reader: Reader, block: Block, run: Run) -> Arrays:
    rng = run.rng("reference", int(block.rows[0]))
    free = rng.permutation(np.flatnonzero(~block.fixed))
    if len(block.rows) < mapping.FEWEST_ROWS:
        return block.rows[free[: block.budget]], *pack_map(np.zeros(len(block.rows), np.int32), None)
    best = _map_block(reader.read(block.rows), block.budget, rng, run)
    cells = grid_cells(best.places, best.report.grid)
    # Cells give a row each in turn. One that holds included or seen rows has had that many turns.
    turns = rank_within(cells[free]) + np.bincount(cells, block.fixed)[cells[free]]
    picks = free[np.argsort(turns, kind="stable")[: block.budget]]
    return block.rows[picks], *pack_map(np.where(block.fixed, -1, cells).astype(np.int32), best)


def _map_block(points: Floats, budget: int, rng: np.random.Generator, run: Run) -> Map:
    name, search = SEARCHES[run.options.method]
    distances, grid, tally = pairwise(points), grid_size(budget), mapping.Tally(name)
    neighbourhoods = find_neighbourhoods(distances, run.options.perplexity or PERPLEXITY)
    start = 1e-4 * starting_map(distances, int(rng.integers(2**62)))
    del distances

    @cache
    def embed(perplexity: float) -> Floats:
        sigmas = search(neighbourhoods.distances, perplexity, rng)
        places, entries = _optimise(neighbourhoods, sigmas, start, run)
        tally.add(sigmas, EXAGGERATED_ITERATIONS + PLAIN_ITERATIONS, entries)
        return places

    update = partial(_printed_update, embed=embed, grid=grid, highest=neighbourhoods.highest_perplexity)
    loops = run.options.method == "paper"
    best = even_out(embed, neighbourhoods.first_perplexity, grid, update if loops else None, run, plateaus=False)
    work = tally.work(neighbourhoods, points.shape[1], grid, grid**2)
    run.work.maps.append(replace(work, equal_area=True, fireworks=FIREWORKS))
    return best


def _optimise(neighbourhoods: Neighbourhoods, sigmas: Sigmas, start: Floats, run: Run) -> tuple[Floats, int]:
    # Slow to import, and needed only here.
    import openTSNE
    from scipy.sparse import csr_matrix

    rows, count = neighbourhoods.indices.shape
    values = conditional_affinities(neighbourhoods.distances, sigmas.logs).T.astype(np.float64)
    conditional = csr_matrix(
        (values.ravel(), neighbourhoods.indices.flatten(), count * np.arange(rows + 1)), shape=(rows, rows)
    )
    joint = (conditional + conditional.T) / (2 * rows)
    optimiser = openTSNE.TSNE(
        early_exaggeration_iter=EXAGGERATED_ITERATIONS,
        n_iter=PLAIN_ITERATIONS,
        n_jobs=1,
        callbacks=lambda *_: run.ended.is_set(),
    )
    affinities = openTSNE.affinity.PrecomputedAffinities(joint, normalize=False)
    places = optimiser.fit(affinities=affinities, initialization=np.ascontiguousarray(start.T, np.float64))
    return np.array(places.T, np.float32, order="C"), joint.nnz


def _printed_update(rounds: list[Round], threshold: float, embed: Embed, grid: int, highest: float) -> float:
    """Algorithm 1's rule, whose slope costs a further map. Only the bounds on the result are ours."""
    last, step = rounds[-1], PERPLEXITY_STEP
    if len(rounds) > 1:
        slope = (grid_entropy(embed(last.perplexity + PERPLEXITY_STEP), grid) - last.entropy) / PERPLEXITY_STEP
        step = math.ceil((last.entropy - rounds[-2].entropy) / (slope + EPSILON))
    return min(max(last.perplexity + step, LOWEST_PERPLEXITY), highest)
