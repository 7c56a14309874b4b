"""The one function that runs a job, for the worker and the command line alike."""

from collections.abc import Callable
from dataclasses import dataclass

import adapsne
import adapsne_hwsim
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import Progress, SampleResult, Selection
from adapsne_protocol.rows import Rows


@dataclass(frozen=True)
class JobOutput:
    result: SampleResult
    maps: list[adapsne.BlockMap]


def run_job(
    rows: Rows,
    options: SampleOptions,
    *,
    seen_rows: Rows | None = None,
    progress: Callable[[Progress], None] | None = None,
    threads: int | None = None,
    crew: adapsne.Crew | None = None,
    sent_bytes: int | None = None,
) -> JobOutput:
    """`sent_bytes` is the size of the rows' shards, which may be packed. By default, that of their features."""
    # A faulty hardware file is refused before the work, not after it.
    hardware = adapsne_hwsim.load_hardware()
    sample = adapsne.sample_rows(rows, options, seen_rows=seen_rows, progress=progress, threads=threads, crew=crew)
    accelerator = adapsne_hwsim.simulate(sample.work, hardware)
    savings = adapsne_hwsim.estimate_savings(
        options,
        accelerator,
        rows=sample.rows,
        kept=len(sample.indices),
        sent_rows=len(rows),
        sent_bytes=sent_bytes or rows.features.nbytes,
    )
    # The sampler's fields are already valid, and can be long.
    selection = {name: getattr(sample, name) for name in Selection.model_fields}
    result = SampleResult.model_construct(**selection, accelerator=accelerator, savings=savings)
    return JobOutput(result, sample.maps)
