"""What training on the subset saves, after paying for encoding, upload and sampling."""

from functools import cache
from math import ceil
from pathlib import Path
from typing import Annotated, NamedTuple

from adapsne_hwsim.figures import Table, read_table, value_in
from adapsne_protocol.accelerator import Accelerator
from adapsne_protocol.savings import Ledger, Network, Savings, SavingsOptions, Schedule, TrainingDevice, Uplink

SCHEDULE_NOTES: dict[Schedule, str] = {
    "equal_epochs": (
        "At equal epochs the subset takes fewer steps. "
        "Accuracy measured at equal steps, or at convergence, does not apply to this saving."
    ),
    "equal_steps": "At equal steps the subset saves storage and labelling, but no training.",
}
PRESET_NOTE = "Presets run at the device's peak throughput, so real training and encoding cost more."
SAMPLING_NOTE = "Sampling is priced on the simulated accelerator, not on the machine that ran it."


class DevicePreset(Table):
    flops: Annotated[float, value_in("FLOP/s")]
    power_w: Annotated[float, value_in("W")]


class NetworkPreset(Table):
    forward_flop: Annotated[float, value_in("FLOP")]
    training_passes: Annotated[float, value_in("ratio")]


class UplinkPreset(Table):
    bits_per_s: Annotated[float, value_in("bit/s")]
    bit_j: Annotated[float, value_in("J")]
    connection_j: Annotated[float, value_in("J")]


class Presets(Table):
    devices: dict[TrainingDevice, DevicePreset]
    networks: dict[Network, NetworkPreset]
    uplinks: dict[Uplink, UplinkPreset]


class Expense(NamedTuple):
    energy_j: float = 0
    time_s: float = 0


@cache
def presets() -> Presets:
    return read_table(Presets, Path(__file__).with_name("training.toml"))


def estimate_savings(
    options: SavingsOptions, accelerator: Accelerator | None, *, rows: int, kept: int, sent_rows: int, sent_bytes: int
) -> Savings | None:
    """Training takes `kept` rows in place of `rows`. To choose them, `sent_rows` were encoded and uploaded.

    None unless the options ask for savings.
    """
    if options.epochs is None:
        return None
    rows_an_epoch = kept if options.schedule == "equal_epochs" else rows
    sampling = Expense(accelerator.energy_j, accelerator.latency_s) if accelerator else Expense()
    expenses = _training_a_row(options), _encoding_a_row(options), _upload(options, sent_bytes), sampling
    energy_j, time_s = (
        _ledger(options.epochs, rows * training, rows_an_epoch * training, sent_rows * encoding, upload, sampled)
        for training, encoding, upload, sampled in zip(*expenses, strict=True)
    )
    preset_notes = [PRESET_NOTE] if options.train_model or options.encode_model else []
    return Savings(
        schedule=options.schedule,
        epochs=options.epochs,
        energy_j=energy_j,
        time_s=time_s,
        rows_spared=rows - kept,
        notes=[SCHEDULE_NOTES[options.schedule], *preset_notes, SAMPLING_NOTE],
    )


def _ledger(epochs: int, full: float, subset: float, encoding: float, upload: float, sampling: float) -> Ledger:
    """`full` and `subset` are one epoch's training."""
    overhead = encoding + upload + sampling
    return Ledger(
        training_on_all=epochs * full,
        training_on_subset=epochs * subset,
        encoding=encoding,
        upload=upload,
        sampling=sampling,
        saved=epochs * (full - subset) - overhead,
        break_even_epoch=max(1, ceil(overhead / (full - subset))) if full > subset else None,
    )


def _training_a_row(options: SavingsOptions) -> Expense:
    if options.train_device and options.train_model:
        network = presets().networks[options.train_model]
        return _computing(options.train_device, network.training_passes * network.forward_flop)
    return Expense(options.train_row_j or 0, options.train_row_s or 0)


def _encoding_a_row(options: SavingsOptions) -> Expense:
    if options.train_device and options.encode_model:
        return _computing(options.train_device, presets().networks[options.encode_model].forward_flop)
    return Expense(options.encode_row_j or 0, options.encode_row_s or 0)


def _computing(name: TrainingDevice, flop: float) -> Expense:
    device = presets().devices[name]
    time_s = flop / device.flops
    return Expense(device.power_w * time_s, time_s)


def _upload(options: SavingsOptions, size_bytes: int) -> Expense:
    if options.uplink == "none":
        return Expense()
    link, bits = presets().uplinks[options.uplink], 8 * size_bytes
    return Expense(link.connection_j + bits * link.bit_j, bits / link.bits_per_s)
