"""Trains with a step that XLA replays as a graph, and prints a digest and a step's time."""

import hashlib
import os
import sys
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_graph_min_graph_size=1"

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy  # noqa: E402

assert jax.default_backend() == "gpu"
random = numpy.random.default_rng(0)
weights = [jnp.asarray(random.normal(0, 0.04, (512, 512)), jnp.float32) for _ in range(4)]
data = jnp.asarray(random.normal(0, 1, (256, 512)), jnp.float32)


def loss_of(layers, x):
    for layer in layers:
        x = jnp.tanh(x @ layer)
    return jnp.mean((x - data) ** 2)


@jax.jit
def step(layers, x):
    slopes = jax.grad(loss_of)(layers, x)
    return [each - 0.1 * slope for each, slope in zip(layers, slopes, strict=True)]


def train(layers, steps):
    for _ in range(steps):
        layers = step(layers, data)
    return jax.block_until_ready(layers)


weights = train(weights, 10)
started = time.perf_counter()
weights = train(weights, int(sys.argv[1]))
step_us = (time.perf_counter() - started) / int(sys.argv[1]) * 1e6
print(hashlib.sha256(numpy.stack(weights).tobytes()).hexdigest(), f"{step_us:.1f}")
