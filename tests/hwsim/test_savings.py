import io
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest

from adapsne_client import Client
from adapsne_hwsim import estimate_savings
from adapsne_hwsim.savings import PRESET_NOTE, presets
from adapsne_protocol.options import SampleOptions
from adapsne_protocol.results import SampleResult
from adapsne_protocol.rows import check_rows
from adapsne_protocol.savings import Network, SavingsOptions, TrainingDevice, Uplink
from adapsne_worker.run import run_job

MEASURED = {"epochs": 10, "train_row_j": 2, "train_row_s": 0.5}
CHIP = SimpleNamespace(energy_j=3, latency_s=7)


def saved(kept=100, accelerator=CHIP, **options):
    sizes = {"rows": 1000, "kept": kept, "sent_rows": 1250, "sent_bytes": 1_250_000}
    return estimate_savings(SavingsOptions(**options), accelerator, **sizes)


def test_measured_figures_worked_by_hand():
    savings = saved(**MEASURED, encode_row_j=4, encode_row_s=0.1, uplink="lte")
    # Ten million bits go up. An epoch saves 1,800 J and 450 s.
    assert list(savings.energy_j.model_dump().values()) == pytest.approx([20_000, 2000, 5000, 19.43, 3, 12_977.57, 3])
    assert list(savings.time_s.model_dump().values()) == pytest.approx([5000, 500, 125, 2, 7, 4366, 1])
    assert savings.rows_spared == 900
    assert PRESET_NOTE not in savings.notes


def test_presets_worked_by_hand():
    savings = saved(epochs=1, train_device="pi5", train_model="resnet18", encode_model="mobilenet-v2")
    assert savings.time_s.training_on_all == pytest.approx(1000 * 3 * 2 * 1.814 / 35.2)
    assert savings.energy_j.encoding == pytest.approx(12.7 * 1250 * 2 * 0.301 / 35.2)
    assert savings.energy_j.upload == pytest.approx(2.96)
    assert PRESET_NOTE in savings.notes


@pytest.mark.parametrize("encode_row_j", [0.001, 1.5, 30, 1234.5])
def test_the_break_even_epoch_is_the_first_that_pays(encode_row_j):
    def energy_j(epochs):
        return saved(**MEASURED | {"epochs": epochs}, encode_row_j=encode_row_j, encode_row_s=1).energy_j

    epoch = energy_j(1).break_even_epoch
    assert energy_j(epoch).saved >= 0
    assert epoch == 1 or energy_j(epoch - 1).saved < 0


@pytest.mark.parametrize(("arguments", "spared"), [({"schedule": "equal_steps"}, 900), ({"kept": 1000}, 0)])
def test_without_fewer_steps_sampling_only_costs(arguments, spared):
    savings = saved(**MEASURED, uplink="none", **arguments)
    assert (savings.energy_j.saved, savings.time_s.saved, savings.rows_spared) == (-3, -7, spared)
    assert savings.energy_j.break_even_epoch is savings.time_s.break_even_epoch is None


def test_a_random_subset_in_process_is_free():
    energy_j = saved(**MEASURED, uplink="none", accelerator=None).energy_j
    assert (energy_j.saved, energy_j.break_even_epoch) == (18_000, 1)


def test_every_name_has_a_preset():
    names = [*presets().devices, *presets().networks, *presets().uplinks, "none"]
    assert names == [*get_args(TrainingDevice), *get_args(Network), *get_args(Uplink)]


def test_a_job_reports_savings_when_asked_and_picks_the_same_rows():
    rows = check_rows(np.random.default_rng(0).random((210, 8), np.float32), None, None)
    plain, asked = (run_job(rows, SampleOptions(exclude=range(10), **more)).result for more in ({}, MEASURED))
    assert (plain.savings, plain.exemplar_ids) == (None, asked.exemplar_ids)
    energy_j = SampleResult.model_validate_json(asked.model_dump_json()).savings.energy_j
    assert (energy_j.training_on_all, energy_j.training_on_subset) == (4000, 400)
    assert energy_j.upload == pytest.approx(210 * 8 * 32 * 296e-9)
    assert energy_j.sampling == asked.accelerator.energy_j


def test_the_sdk_and_a_query_string_get_the_same_savings(gateway, http):
    features, body = np.random.default_rng(1).random((200, 8), np.float32), io.BytesIO()
    np.save(body, features)
    options = {"epochs": 3, "train_device": "pi4", "train_model": "mobilenet-v2", "uplink": "lte"}
    with Client(gateway.url, token=gateway.token) as client:
        savings = client.sample(features, **options).savings
    job = http.post("/sample", params=options | {"wait": 60}, content=body.getvalue()).json()
    # Only the upload differs, by the archive around the SDK's shard.
    assert job["result"]["savings"]["energy_j"] == pytest.approx(savings.energy_j.model_dump(), rel=1e-3)
    assert savings.time_s.training_on_subset == pytest.approx(3 * 20 * 3 * 0.602 / 11.9)


@pytest.mark.parametrize(("precision", "value_bytes"), [("exact", 8), ("float16", 2), ("int8", 1)])
def test_the_upload_is_priced_at_the_size_that_was_sent(gateway, precision, value_bytes):
    features = np.random.default_rng(2).normal(size=(200, 256))
    with Client(gateway.url, token=gateway.token) as client:
        upload_s = client.sample(features, precision=precision, **MEASURED).savings.time_s.upload
    assert upload_s == pytest.approx(features.size * value_bytes * 8 / 10e6, rel=0.05)
