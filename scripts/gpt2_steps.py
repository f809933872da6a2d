"""Runs GPT-2 with random weights, and prints times and losses as JSON. bench_gpt2.py starts it."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel

BATCH = 8
LENGTH = 1024
FORWARD_STEPS = 40
TRAINING_STEPS = 12


def timed(step: Callable[[], Any], steps: int = FORWARD_STEPS) -> dict[str, Any]:
    """The first third of the steps is for warming up, and for tuning."""
    losses, times = [], []
    for _ in range(steps):
        started = time.perf_counter()
        losses.append(step().item())
        times.append(time.perf_counter() - started)
    return {"ms": statistics.median(times[steps // 3 :]) * 1e3, "losses": losses}


def graphed(forward: Callable[[], Any]) -> Callable[[], Any]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = forward()

    def replay() -> Any:
        graph.replay()
        return loss

    return replay


def measure(attention: str) -> dict[str, Any]:
    torch.manual_seed(0)
    config = GPT2Config(resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, attn_implementation=attention)
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config)
        tokens = torch.randint(config.vocab_size, (BATCH, LENGTH + 1))
        # A mask that is ready keeps the model from building one in ways that a graph cannot hold.
        mask = torch.full((1, 1, LENGTH, LENGTH), -torch.inf, dtype=torch.bfloat16).triu(1)
    inputs, labels = tokens[:, :-1].contiguous(), tokens[:, 1:].flatten()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def forward(mask: Any = None) -> Any:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            logits = model(inputs, attention_mask=mask, use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels)

    def train() -> Any:
        optimizer.zero_grad()
        loss = forward()
        loss.backward()
        optimizer.step()
        return loss

    with torch.no_grad():
        found = {"forward": timed(forward)}
        forward(mask)
        found["forward in a graph"] = timed(graphed(lambda: forward(mask)))
    return found | {"training step": timed(train, TRAINING_STEPS)}


if __name__ == "__main__":
    print("ready", flush=True)
    input()
    print(json.dumps({attention: measure(attention) for attention in sys.argv[1:]}))
