"""The loop of loop.cu, with its kernel compiled at run time. It prints what that program prints."""

import argparse
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

BLOCK = 256


@dataclass
class Framework:
    launch: Callable[..., object]
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    wait: Callable[[], object]


def start_cupy(blocks: int) -> Framework:
    import cupy

    kernel = cupy.RawKernel(Path(__file__).with_name("advance.cu").read_text(), "advance")
    return Framework(
        lambda *arguments: kernel((blocks,), (BLOCK,), arguments),
        cupy.asarray,
        cupy.asnumpy,
        cupy.cuda.runtime.deviceSynchronize,
    )


def start_numba(blocks: int) -> Framework:
    # numba-cuda 0.30 does not load without this alias, which NumPy 2.5 lacks.
    vars(np).setdefault("row_stack", np.vstack)
    from numba import cuda
    from numba.cuda import libdevice

    def advance(following: Any, state: Any, coupling: Any, size: int, time_step: float) -> None:
        row = cuda.grid(1)
        if row >= size:
            return
        following[row] = 0
        for column in range(size):
            following[row] = cuda.fma(coupling[row * size + column], state[column], following[row])
        moved = cuda.fma(time_step, following[row], state[row])
        following[row] = moved - libdevice.rintf(moved)

    kernel = cuda.jit("void(float32[::1], float32[::1], float32[::1], int32, float32)")(advance)
    return Framework(
        kernel[blocks, BLOCK], cuda.to_device, lambda array: array.copy_to_host(), cuda.synchronize
    )


FRAMEWORKS = {"cupy": start_cupy, "numba": start_numba}


def run(arguments: argparse.Namespace) -> None:
    size = np.int32(arguments.size)
    random = np.random.default_rng(1)
    start = random.random(size, np.float32) - np.float32(0.5)
    weights = random.random(arguments.size**2, np.float32) * 2 - 1
    time_steps = list((1 + random.random(arguments.steps, np.float32)) / 64)

    began = time.perf_counter()
    framework = FRAMEWORKS[arguments.framework](-(-arguments.size // BLOCK))
    coupling = framework.upload(weights)
    framework.launch(framework.upload(start), framework.upload(start), coupling, size, start[0])
    framework.wait()
    start_us = (time.perf_counter() - began) * 1e6

    repeats = True
    while repeats:
        repeats = bool(arguments.repeat_while and arguments.repeat_while.exists())
        state, following = framework.upload(start), framework.upload(start)
        began = time.perf_counter()
        for time_step in time_steps:
            framework.launch(following, state, coupling, size, time_step)
            if not arguments.no_wait:
                framework.wait()
            state, following = following, state
        framework.wait()
        loop_us = (time.perf_counter() - began) * 1e6
        digest = hashlib.sha256(framework.download(state).tobytes()).hexdigest()[:16]
        print(f"hash={digest} loop_us={loop_us:.1f} start_us={start_us:.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("framework", choices=FRAMEWORKS)
    add("-n", dest="steps", type=int, default=1000)
    add("-s", dest="size", type=int, default=4096)
    add("-a", dest="no_wait", action="store_true", help="do not wait for the GPU between steps")
    add("-w", dest="repeat_while", type=Path, help="repeat until a round begins without this file")
    run(parser.parse_args())


if __name__ == "__main__":
    main()
