"""From phases of work to operations, RAM accesses, DRAM traffic and cycles. Nothing here knows a price."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from adapsne_hwsim.columns import Column, Mask
from adapsne_hwsim.datapaths import WORD_BYTES, Operation, RamName, UnitName
from adapsne_hwsim.hardware import Design


class Stream(NamedTuple):
    """Words that one run of a phase moves in order, from or to the buffer or DRAM."""

    words: Column
    in_dram: Mask | bool = False


@dataclass(frozen=True)
class Phase:
    """A pipelined sweep that one unit makes `runs` times for each block. Columns describe one run."""

    unit: UnitName
    runs: Column
    busy_cycles: Column
    fill_cycles: int
    operations: Sequence[tuple[Column, Mapping[Operation, int]]] = ()
    """Items, with the operations that each takes."""
    reads: Sequence[Stream] = ()
    writes: Sequence[Stream] = ()
    bank_reads: Mapping[RamName, Column] = field(default_factory=dict)
    bank_writes: Mapping[RamName, Column] = field(default_factory=dict)
    chunks: Column | None = None
    """Set where work on a chunk starts only once all of it has come from DRAM."""


@dataclass
class Counts:
    """Accesses are in words."""

    operations: Counter[tuple[UnitName, Operation]] = field(default_factory=Counter)
    reads: Counter[RamName] = field(default_factory=Counter)
    writes: Counter[RamName] = field(default_factory=Counter)
    dram_bytes: int = 0
    cycles: int = 0
    stall_cycles: int = 0


def count(phases: Iterable[Phase], design: Design) -> Counts:
    """Phases and blocks run in turn. Within a run, transfers overlap arithmetic and the slowest sets the pace."""
    counts = Counts()
    for phase in phases:
        if np.count_nonzero(phase.runs):
            _count_work(phase, counts)
            _count_time(phase, counts, design)
    return counts


def _count_work(phase: Phase, counts: Counts) -> None:
    for items, operations in phase.operations:
        total = _total(phase, items)
        for operation, each in operations.items():
            counts.operations[phase.unit, operation] += each * total
    for banks, accesses in ((phase.bank_reads, counts.reads), (phase.bank_writes, counts.writes)):
        for ram, words in banks.items():
            accesses[ram] += _total(phase, words)


def _count_time(phase: Phase, counts: Counts, design: Design) -> None:
    buffer_words, dram_streams = _count_streams(phase, counts)
    cycles = np.maximum(phase.busy_cycles, buffer_words / design.line_words)
    if dram_streams:
        transfer, latency = _dram_cycles(dram_streams, design)
        unhidden = 0 if phase.chunks is None else np.minimum(cycles, transfer) / phase.chunks
        cycles = np.maximum(cycles, transfer) + unhidden + latency
    stalls = _total(phase, np.ceil(cycles - phase.busy_cycles))
    counts.stall_cycles += stalls
    counts.cycles += stalls + _total(phase, phase.busy_cycles + phase.fill_cycles)


def _count_streams(phase: Phase, counts: Counts) -> tuple[Column, list[Column]]:
    """The words that a run moves through the buffer, and those of each stream that uses DRAM."""
    buffer_words, dram_streams = np.zeros(len(phase.runs)), []
    for streams, accesses in ((phase.reads, counts.reads), (phase.writes, counts.writes)):
        for words, in_dram in streams:
            if in_dram is not False:
                dram_streams.append(words * in_dram)
                words = words - dram_streams[-1]
            buffer_words += words
            accesses["buffer"] += _total(phase, words)
    dram_words = sum(_total(phase, words) for words in dram_streams)
    counts.dram_bytes += dram_words * WORD_BYTES
    counts.reads["fifo"] += dram_words
    counts.writes["fifo"] += dram_words
    return buffer_words, dram_streams


def _dram_cycles(streams: list[Column], design: Design) -> tuple[Column, Column]:
    """The time that the transfers hold the bus, and the wait for the first. Each stream has a DRAM bank of its own."""
    dram = design.dram
    word_s = WORD_BYTES * (1 / dram.bytes_per_s + dram.page_miss_s / dram.page_bytes)
    # A refresh also closes the open page.
    awake = 1 - (dram.refresh_s + dram.page_miss_s) / dram.refresh_interval_s
    words = reduce(np.add, streams)
    first_s = dram.latency_s + dram.page_miss_s + dram.refresh_s**2 / (2 * dram.refresh_interval_s)
    return words * (word_s / awake * design.clock_hz), np.where(words > 0, first_s * design.clock_hz, 0)


def _total(phase: Phase, per_run: Column) -> int:
    # `dot` would hand over 10,000 blocks to BLAS's threads, which take milliseconds to wake on a busy machine.
    return round(float(np.einsum("i,i", phase.runs, per_run)))
