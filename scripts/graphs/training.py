"""Trains a small model with a step that the framework replays as a graph, and prints a digest."""

import argparse
import hashlib
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

WARM_UP_STEPS = 10


@dataclass
class Training:
    step: Callable[[], None]
    wait: Callable[[], object]
    weights: Callable[[], list[Any]]  # As NumPy's arrays.

    def run(self, steps: int) -> float:
        """Gives the microseconds of one step."""
        began = time.perf_counter()
        for _ in range(steps):
            self.step()
        self.wait()
        return (time.perf_counter() - began) / steps * 1e6


def start_torch() -> Training:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    # Inductor's pool of compilers would go on starting while the steps are timed.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    import torch

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    layers = [torch.nn.Linear(512, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 512)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    data = torch.randn(256, 512, device="cuda")
    # Without a reduction, no sum depends on which of its kernels Inductor has timed as the fastest.
    error_of = torch.compile(lambda x: torch.tanh(model(x)) - x, mode="reduce-overhead")

    def step() -> None:
        optimizer.zero_grad()
        error = error_of(data)
        error.backward(error.detach() / len(data))
        optimizer.step()

    return Training(
        step,
        torch.cuda.synchronize,
        lambda: [each.detach().cpu().numpy() for each in model.parameters()],
    )


def start_jax() -> Training:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_graph_min_graph_size=1"
    import jax
    import jax.numpy as jnp

    assert jax.default_backend() == "gpu"
    random = np.random.default_rng(0)
    weights = [jnp.asarray(random.normal(0, 0.04, (512, 512)), jnp.float32) for _ in range(4)]
    data = jnp.asarray(random.normal(0, 1, (256, 512)), jnp.float32)

    def loss_of(layers: list[Any], x: Any) -> Any:
        for layer in layers:
            x = jnp.tanh(x @ layer)
        return jnp.mean((x - data) ** 2)

    def descend(layers: list[Any], x: Any) -> list[Any]:
        slopes = jax.grad(loss_of)(layers, x)
        return [each - 0.1 * slope for each, slope in zip(layers, slopes, strict=True)]

    compiled = jax.jit(descend)

    def step() -> None:
        weights[:] = compiled(weights, data)

    return Training(
        step, lambda: jax.block_until_ready(weights), lambda: [np.asarray(each) for each in weights]
    )


FRAMEWORKS = {"torch": start_torch, "jax": start_jax}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("framework", choices=FRAMEWORKS)
    add("--steps", type=int, help="without it, each line of input gives some, and gets their time")
    arguments = parser.parse_args()
    training = FRAMEWORKS[arguments.framework]()
    training.run(WARM_UP_STEPS)
    if arguments.steps:
        training.run(arguments.steps)
    else:
        print("ready", flush=True)
        for line in sys.stdin:
            print(training.run(int(line)), flush=True)
    print(hashlib.sha256(b"".join(each.tobytes() for each in training.weights())).hexdigest())


if __name__ == "__main__":
    main()
