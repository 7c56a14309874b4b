"""Counts worked by hand. The RTL's tests and the stepped simulation check the rest."""

from dataclasses import replace

import pytest

from adapsne_protocol.work import AddedWork, Work
from tests.hwsim.examples import BLOCK, DESIGN, counted, with_buffer


def stages(block=BLOCK, design=DESIGN, input_dims=None):
    return counted(Work(block.rows, input_dims or block.dims, 1, [block]), design)


def added(*steps):
    return counted(Work(1, 1, 1, added=list(steps)))


@pytest.mark.parametrize(
    ("stage", "unit", "multiplies", "adds", "specials", "comparisons"),
    [
        # 9,216 pairs of 10 values. Three comparisons place a pair among 7 neighbours.
        ("distances", "tsne", 92160, 92160 + 18432, 0, 27648),
        # 4,576 candidates of 7 terms each.
        ("sigma_search", "fireworks", 4576 * (14 + 3), 4576 * (14 + 16), 4576 * (7 + 3), 4576 * (7 + 14)),
        # 672 links are merged 7 times, and weighed in two rounds.
        ("affinities", "tsne", 1344 * 5, 1344 * 2, 1344 * 3, 672 * 7),
        # Repulsion, attraction, and 1,920 moves along an axis.
        ("gradient", "tsne", 460800 + 28800 + 11520, 645120 + 19200 + 7680, 92160, 3840),
        # 192 points and 32 cells.
        ("entropy", "entropy", 576 + 32, 960 + 128, 32, 1536),
        # Both axes take 7 merges and 3 cuts, and one last sweep names the cells.
        ("grid_sampling", "grid", 0, 96, 0, 96 * 21),
    ],
)
def test_operations(stage, unit, multiplies, adds, specials, comparisons):
    expected = {"multiply": multiplies, "add": adds, "special": specials, "compare": comparisons}
    assert stages()[stage].operations == {(unit, name): times for name, times in expected.items() if times}


def test_a_gradient_step():
    counts = stages()["gradient"]
    # Three groups each meet 96 rows. Moving the rows takes the lanes 6 cycles, and the buffer 48.
    assert (counts.cycles, counts.stall_cycles) == (10 * (3 * 97 + 9 + 48 + 9), 10 * 42)
    assert counts.reads["buffer"] == 10 * (2 * (96 + 3 * 96) + 1920 + 960)
    assert counts.writes["buffer"] == 10 * (384 + 576)


@pytest.mark.parametrize(
    ("buffer_words", "gradient_words", "search_words"),
    [(7104, 0, 0), (7103, 0, 672), (3072, 0, 672), (3071, 1920, 672), (1151, 3648 + 960, 672)],
)
def test_the_least_used_array_spills_first(buffer_words, gradient_words, search_words):
    """The block's state is 1,152 words, its affinities 1,920 and its links 4,032."""
    counts = stages(design=with_buffer(buffer_words).design)
    assert counts["gradient"].dram_bytes == 4 * BLOCK.iterations * gradient_words
    assert counts["sigma_search"].dram_bytes == 4 * BLOCK.rounds * search_words


@pytest.mark.parametrize(
    ("rows", "dims", "passes"), [(1024, 256, 1), (1025, 256, 5), (5000, 3072, 29), (300, 10**6, 1)]
)
def test_rows_that_outgrow_the_buffer_are_fetched_for_each_tile(rows, dims, passes):
    assert stages(replace(BLOCK, rows=rows, dims=dims, neighbours=1))["distances"].dram_bytes == passes * rows * dims


def test_narrowed_rows_are_read_as_whole_words():
    assert stages(input_dims=784)["distances"].dram_bytes == 4 * 960


@pytest.mark.parametrize("value_bytes", [1, 8])
def test_so_are_projected_rows_that_kept_their_width(value_bytes):
    work = Work(BLOCK.rows, BLOCK.dims, value_bytes, [BLOCK], [AddedWork("projection")])
    assert counted(work)["distances"].dram_bytes == 4 * 960


def test_equal_area_cells_need_no_sorting():
    assert stages(replace(BLOCK, equal_area=True))["grid_sampling"].reads["buffer"] == 2 * 3 * 96


@pytest.mark.parametrize(("search", "steering_cycles", "pop_reads"), [("bisection", 9, 0), ("evolution", 4 + 1, 4)])
def test_other_searches_share_the_evaluator(search, steering_cycles, pop_reads):
    # Each row's round has 24 evaluations. Evolution makes them in three batches, which each drain for 8 cycles.
    block = replace(BLOCK, search=search, sigma_evaluations=192 * 24, sigma_generations=192 * 2)
    counts = stages(block)["sigma_search"]
    assert counts.cycles == 2 * 12 * (1 + 7 + 24 * (7 + steering_cycles))
    assert (counts.reads["pop"], counts.reads["npop"]) == (pop_reads * 192 * 24, 0)


def test_an_added_step():
    counts = added(AddedWork("matching", 256_000, 64, 32, read_values=1000, written_values=24))["matching"]
    assert (counts.reads["buffer"], counts.writes["buffer"], counts.dram_bytes) == (32_000, 1000, 4096)
    # The array needs 1,000 cycles and the buffer 1,031. The first word from DRAM takes 53 more.
    assert (counts.cycles, counts.stall_cycles) == (1085 + 9, 85)


def test_projection_reads_the_input_at_its_own_width():
    assert added(AddedWork("projection", read_values=1000, written_values=24))["projection"].dram_bytes == 1000 + 96


@pytest.mark.parametrize(("inputs", "fetched"), [(262_144, 262_144), (262_145, 2_000_000), (3_000_000, 3_000_000)])
def test_only_inputs_that_outgrow_the_buffer_are_fetched_again(inputs, fetched):
    assert added(AddedWork("labels", multiply_adds=352_000_000, read_values=inputs))["labels"].dram_bytes == 4 * fetched


def test_steps_gather_into_their_own_stages():
    counts = added(*(AddedWork(stage, comparisons=5) for stage in ("ranking", "screening", "ranking")))
    assert [(name, each.operations["tsne", "compare"]) for name, each in counts.items()] == [
        ("screening", 5),
        ("ranking", 10),
    ]
