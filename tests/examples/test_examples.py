"""Each example at a tiny size. The models are made here, so nothing is downloaded."""

import json
import math

import numpy as np
import pytest

from tests.benchmarks.conftest import image_folder  # noqa: F401

RUNS = ["adapsne", "random", "all rows, same steps", "all rows, same epochs"]


def check_schedule(table, rows, steps):
    """`rows` and `steps` are a subset's and then those of all rows."""
    assert list(table) == RUNS
    assert [run["Rows"] for run in table.values()] == [rows[0]] * 2 + [rows[1]] * 2
    assert [run["Steps"] for run in table.values()] == [steps[0]] * 3 + [steps[1]]
    assert all(run["Training s"] > 0 for run in table.values())


def test_an_image_folder_becomes_a_subset(run_example, image_folder, tmp_path):  # noqa: F811
    run_example("image_subset.py", image_folder / "train", tmp_path)
    copies = sorted(tmp_path.glob("*/*"))
    assert [copy.parent.name for copy in copies] == ["blue", "blue", "red", "red"]
    assert all(
        copy.read_bytes() == (image_folder / "train" / copy.relative_to(tmp_path)).read_bytes() for copy in copies
    )


def test_the_sensor_network_learns_what_no_line_separates(run_example, tmp_path):
    rng = np.random.default_rng(0)
    for name in ("train", "test"):
        signs = rng.choice([-1, 1], (200, 2))
        readings = (signs + rng.normal(0, 0.2, signs.shape)) * [1, 1000]
        lines = [f"{volts},{'ok' if volts * rpm > 0 else 'fault'},{rpm}" for volts, rpm in readings]
        (tmp_path / name).write_text("\n".join(["volts,state,rpm", *lines]))
    options = ["--label-column=state", "--keep=0.2", "--epochs=50", "--batch-rows=20", "--seeds=2"]
    table = run_example("sensor_table.py", tmp_path / "train", tmp_path / "test", *options)
    check_schedule(table, rows=(40, 200), steps=(100, 500))
    assert min(run["Accuracy %"] for run in table.values()) > 95


def test_a_resnet_learns_red_from_blue(run_example, image_folder, tmp_path):  # noqa: F811
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 64], depths=[1, 1], layer_type="basic")
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path)
    options = ["--side-px=16", "--keep=0.5", "--epochs=10", "--batch-rows=10", "--seeds=1"]
    table = run_example("finetune_resnet.py", image_folder, "--model", tmp_path, *options)
    check_schedule(table, rows=(20, 40), steps=(20, 40))
    assert min(run["Accuracy %"] for run in table.values()) >= 90


@pytest.mark.filterwarnings("error:fan_in_fan_out")
def test_lora_lowers_the_loss_on_answers(run_example, tmp_path, monkeypatch):
    torch, transformers, datasets, _ = map(pytest.importorskip, ["torch", "transformers", "datasets", "peft"])
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    vocabulary = {token: code for code, token in enumerate(["<|endoftext|>", *map(chr, range(33, 127)), "Ġ", "Ċ"])}
    transformers.GPT2Tokenizer(vocab=vocabulary, merges=[]).save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "initializer_range": 0.1, "bos_token_id": 0, "eos_token_id": 0}
    transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=len(vocabulary), **sizes)).save_pretrained(tmp_path)
    for name, numbers in (("train.jsonl", range(24)), ("test.jsonl", range(24, 28))):
        records = ({"instruction": "Is it a number?", "input": str(number), "output": "yes"} for number in numbers)
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    files, options = (tmp_path / "train.jsonl", tmp_path / "test.jsonl"), ["--keep=0.25", "--epochs=8", "--seeds=1"]
    table = run_example("lora_instructions.py", *files, "--model", tmp_path, *options)
    check_schedule(table, rows=(6, 24), steps=(12, 48))
    assert table["all rows, same epochs"]["Test loss"] < min(table["adapsne"]["Test loss"], math.log(len(vocabulary)))
