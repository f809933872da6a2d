"""Runs one model's steps, and prints times and losses as JSON. bench_models.py starts it.

It imports, says "ready", and uses the GPU only once it has read a line with the run's settings. So
a model's runs have one command line, as a program has that is simply run again. Every few steps it
says "ready" again and waits for a line, so that processes can take turns.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import Any

import torch
from pytorch_models import WORKLOADS, Workload

BATCHES = 4
WARM_UP_STEPS = 3
STEPS_IN_TURN = 6
HOST_STEPS = 5
COPIES = 16
LEAST_LENGTH = 64

Step = Callable[..., Any]


def make_step(workload: Workload, mode: str) -> Step:
    model = workload.model.train(workload.optimizer is not None)
    if mode == "channels-last":
        model.to(memory_format=torch.channels_last)
    if mode == "compile":
        model = torch.compile(model)
    if mode == "nudged":
        for weight in model.parameters():
            weight.data = torch.nextafter(weight.data, 2 * weight.data)

    def forward(*batch: Any) -> Any:
        with torch.autocast("cuda", torch.bfloat16, workload.autocasts, mode != "graph"):
            return workload.loss(model, *batch)

    if not workload.optimizer:
        inference: Step = torch.no_grad()(forward)
        return inference
    if workload.optimizer == "SGD":
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    else:
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, capturable=mode == "graph")

    def train(*batch: Any) -> Any:
        optimizer.zero_grad()
        loss = forward(*batch)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return train


def make_batches(workload: Workload, mode: str, steps: int) -> list[list[Any]]:
    batches = [workload.batch() for _ in range(steps if mode == "lengths" else BATCHES)]
    lengths = random.Random(0)
    for batch in batches:
        if mode == "lengths":
            length = lengths.randint(LEAST_LENGTH, batch[0].shape[1])
            batch[:] = [tensor[:, :length].contiguous() for tensor in batch]
        if mode == "channels-last":
            batch[0] = batch[0].contiguous(memory_format=torch.channels_last)
    return batches


def graphed(step: Step, batch: list[Any]) -> Step:
    """The steps before the capture give ktune its launches to tune."""
    inputs = [tensor.clone() for tensor in batch]
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_STEPS):
            step(*inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        loss = step(*inputs)

    def replay(*batch: Any) -> Any:
        for target, tensor in zip(inputs, batch, strict=True):
            target.copy_(tensor)
        graph.replay()
        return loss

    return replay


def host_ms(step: Step, batch: list[Any]) -> float:
    """How long it takes to queue a step. Faster kernels cannot make a step shorter than that."""
    torch.cuda.synchronize()
    began = time.perf_counter()
    step(*batch)
    return (time.perf_counter() - began) * 1e3


def profile_operations(step: Step, batch: list[Any]) -> list[dict[str, Any]]:
    """The operations of one step that launch kernels, with their operands and kernel times."""
    with torch.profiler.profile(record_shapes=True) as profiler:
        step(*batch).item()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        events = json.loads(Path(file.name).read_text())["traceEvents"]
    callers = {each["args"]["External id"]: each for each in events if each.get("cat") == "cpu_op"}
    operations: dict[int, dict[str, Any]] = {}
    for kernel in sorted((e for e in events if e.get("cat") == "kernel"), key=itemgetter("ts")):
        number = kernel["args"].get("External id")
        caller = callers.get(number, {"name": "", "args": {}})
        fresh = {"name": caller["name"], "operands": caller["args"], "kernels": []}
        operations.setdefault(number, fresh)["kernels"].append([kernel["name"], kernel["dur"]])
    return list(operations.values())


def time_copy(count: int) -> float:
    """Each copy takes another part of the memory, so that none finds its data in the L2 cache."""
    parts = torch.zeros(COPIES, 2, count // 8, dtype=torch.float32, device="cuda")

    def copy() -> Any:
        for source, target in parts:
            torch.neg(source, out=target)
        return parts[0, 0, 0]

    operations = profile_operations(copy, [])
    return float(median(us for each in operations for _, us in each["kernels"]))


def measure_copy() -> dict[str, float]:
    """A copy's time is a straight line over the bytes that it reads and writes."""
    few, many = 1 << 25, 1 << 29
    few_us, many_us = time_copy(few), time_copy(many)
    bytes_per_us = (many - few) / (many_us - few_us)
    return {"bytes_per_us": bytes_per_us, "least_us": few_us - few / bytes_per_us}


def await_turn() -> str:
    print("ready", flush=True)
    return input()


def measure(model: str, mode: str, steps: int, kernels: bool) -> dict[str, Any]:
    began = time.perf_counter()
    torch.manual_seed(0)
    with torch.device("cuda"):
        workload = WORKLOADS[model]()
        batches = make_batches(workload, mode, steps)
    step = make_step(workload, mode)
    if mode == "graph":
        step = graphed(step, batches[0])
    losses, ends, times = [], [], []
    for index in range(WARM_UP_STEPS + steps):
        losses.append(step(*batches[index % len(batches)]).clone())
        ends.append(torch.cuda.Event(enable_timing=True))
        ends[-1].record()
        if index == 0:
            torch.cuda.synchronize()
            start_s = time.perf_counter() - began
        if (index + 1) % STEPS_IN_TURN == WARM_UP_STEPS or index + 1 == WARM_UP_STEPS + steps:
            torch.cuda.synchronize()
            # A turn's first step starts on an idle GPU, and is not timed.
            if index >= WARM_UP_STEPS:
                times += [one.elapsed_time(other) for one, other in pairwise(ends)]
            elif mode == "compile":
                torch.cuda.empty_cache()
            ends.clear()
            await_turn()
    return {
        "start_s": start_s,
        "ms": median(times),
        "steps_ms": times,
        "losses": [loss.item() for loss in losses],
        "host_ms": median(host_ms(step, batches[0]) for _ in range(HOST_STEPS)),
        "parameter_bytes": sum(weight.nbytes for weight in workload.model.parameters()),
        "operations": profile_operations(step, batches[0]) if kernels else [],
        "copy": measure_copy() if kernels else {},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=WORKLOADS)
    arguments = parser.parse_args()
    # This imports all that the model needs, without a GPU.
    with torch.device("meta"):
        make_step(WORKLOADS[arguments.model](), "eager")
    print(json.dumps(measure(arguments.model, **json.loads(await_turn()))), flush=True)


if __name__ == "__main__":
    main()
