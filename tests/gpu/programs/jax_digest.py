"""Prints a digest of some of JAX's results."""

import hashlib

import jax
import jax.numpy as jnp


# Sums of small whole numbers are exact, whichever kernels XLA picks in a run.
@jax.jit
def work(x):
    return jnp.abs(x @ x.T - 3).sum(axis=1)


assert jax.default_backend() == "gpu"
x = (jnp.arange(256 * 256) % 7).astype(jnp.float32).reshape(256, 256)
print(hashlib.sha256(jax.device_get(work(x)).tobytes()).hexdigest())
