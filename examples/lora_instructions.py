"""Tune a small language model with LoRA on the best records of a file of instructions."""

from pathlib import Path
from typing import Any

import torch
from comparison import argument_parser, compare, positive
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from torch.utils.data import DataLoader, RandomSampler
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForSeq2Seq
from transformers.pytorch_utils import Conv1D

from adapsne_client import Client
from adapsne_client.training import select_dataset
from adapsne_protocol.options import Method

LEARNING_RATE = 1e-3
LORA_RANK = 8
UNSCORED = -100

parser = argument_parser(__doc__, keep=0.1, epochs=1, batch_rows=4)
parser.add_argument("train", type=Path, help="JSON Lines, with instruction, output and optionally input")
parser.add_argument("test", type=Path, help="JSON Lines, with the same fields")
parser.add_argument("--model", default="distilbert/distilgpt2", help="Hugging Face name or folder")
parser.add_argument("--tokens", type=positive, default=32, help="most tokens of a prompt, and of an answer")
parser.add_argument("--encoder", help="ONNX text encoder to pick by, in place of hashed n-grams")
options = parser.parse_args()
device = torch.accelerator.current_accelerator(check_available=True) or "cpu"

tokenizer = AutoTokenizer.from_pretrained(options.model, padding_side="right")
tokenizer.pad_token = tokenizer.eos_token
collate = DataCollatorForSeq2Seq(tokenizer, label_pad_token_id=UNSCORED)


def tokenise(record: dict[str, Any]) -> dict[str, list[int]]:
    """Only the answer is scored."""
    question = f"Instruction: {record['instruction']}\n{record.get('input') or ''}".rstrip()
    prompt = tokenizer.encode(question)[: options.tokens] + tokenizer.encode("\nAnswer:", add_special_tokens=False)
    answer = tokenizer.encode(f" {record['output']}{tokenizer.eos_token}", add_special_tokens=False)[: options.tokens]
    return {"input_ids": prompt + answer, "labels": [UNSCORED] * len(prompt) + answer}


def read(path: Path) -> Dataset:
    records = Dataset.from_json(str(path))
    return records.map(tokenise, remove_columns=records.column_names, keep_in_memory=True)


records, test_records = read(options.train), read(options.test)


def select(method: Method, seed: int) -> Dataset:
    with Client() as client:
        picks = client.sample(options.train, encoder=options.encoder, keep=options.keep, method=method, seed=seed)
    return select_dataset(records, picks)


def train(dataset: Dataset, steps: int, seed: int) -> Any:
    torch.manual_seed(seed)
    base = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).to(device)
    # GPT-2's kin name no loss of their own, and store their weights transposed.
    base.loss_type, transposed = "ForCausalLM", any(isinstance(layer, Conv1D) for layer in base.modules())
    lora = LoraConfig(task_type="CAUSAL_LM", r=LORA_RANK, lora_alpha=2 * LORA_RANK, fan_in_fan_out=transposed)
    model = get_peft_model(base, lora).train()
    optimiser = torch.optim.AdamW([weights for weights in model.parameters() if weights.requires_grad], LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    order = RandomSampler(dataset, num_samples=steps * options.batch_rows)
    for batch in DataLoader(dataset, options.batch_rows, sampler=order, collate_fn=collate):
        model(**batch.to(device)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return model.eval()


def score(model: Any) -> dict[str, float]:
    total, tokens = 0.0, 0
    with torch.no_grad():
        for batch in DataLoader(test_records, options.batch_rows, collate_fn=collate):
            scored = int((batch["labels"] != UNSCORED).sum())
            total, tokens = total + scored * float(model(**batch.to(device)).loss), tokens + scored
    return {"Test loss": total / tokens}


print(f"AdamW, with a learning rate that falls from {LEARNING_RATE} to 0")
compare(options, records, select, train, score)
