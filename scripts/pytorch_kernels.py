#!/usr/bin/env python3
"""Renews the names and parameter sizes of PyTorch's kernels that the `pytorch` policy is tested on.

It has pip download each version's wheel, of up to 1 GB, and deletes that before the next one.
It needs x86-64 Linux and a Python for which all the versions have wheels, such as 3.11.
"""

import argparse
import ctypes
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import cuda_kernels

DATA = Path(__file__).resolve().parents[1] / "tests/unit/pytorch_kernels.txt.zst"
MINORS = range(5, 17)
ZSTD_LEVEL = 19
# A kernel is kept if its name has one of these.
FAMILIES = [
    r"softmax_warp_|cunn_SoftMax",
    r"layer_norm|LayerNorm|RowwiseMoments|GammaBeta|cuCompute",
    r"batch_norm",
    r"GroupNorm|Compute\w*FusedParams|ComputeInternalGradients",
    r"::reduce_kernel<.*(sum_functor|MeanOps)",
    r"::(unrolled_)?elementwise_kernel<.*(_copy_kernel_cuda|Functor\w*_add|(Mul|Div|Fill)Functor)",
    r"::(unrolled_)?elementwise_kernel<.*(neg_kernel|pow_tensor_scalar|where_kernel|masked_fill)",
    r"::(unrolled_)?elementwise_kernel<.*(Gelu|silu|sigmoid|tanh|threshold|clamp)",
    r"CatArrayBatchedCopy",
    r"(max|avg|average)_?pool",
    r"roll_cuda_kernel",
    r"upsample_(nearest|bilinear)2d",
    r"multi_tensor_apply_kernel<",
]
# PyTorch has thousands of these, and no rule is for them.
LEFT_OUT = r"complex<|Float8_|multi_tensor_apply_kernel<.*Functor<(?!float|c10::)"
HEADER = """\
# The names and parameter sizes of some of PyTorch's CUDA kernels. scripts/pytorch_kernels.py reads
# them from these wheels on PyPI, by the PyTorch contributors, under the BSD 3-Clause licence:
{wheels}
# A line has the minor versions that have the kernel, the bytes of its parameters, and its name.
"""

Kernel = tuple[str, tuple[int, ...]]


def download_library(minor: int) -> tuple[str, bytes]:
    """The name of the wheel of the last 2.MINOR release, and its libtorch_cuda.so."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--no-cache-dir", "--only-binary=:all:"]
        pip = [sys.executable, "-m", "pip", "download", *options, "--dest", folder]
        if subprocess.run([*pip, f"torch==2.{minor}.*"]).returncode:
            sys.exit(f"pip could not download PyTorch 2.{minor}")
        (wheel,) = Path(folder).iterdir()
        with zipfile.ZipFile(wheel) as archive:
            try:
                return wheel.name, archive.read("torch/lib/libtorch_cuda.so")
            except KeyError:
                sys.exit(f"{wheel.name} is not built for CUDA")


def wanted_kernels(library: bytes) -> set[Kernel]:
    wanted, left_out = re.compile("|".join(FAMILIES)), re.compile(LEFT_OUT)
    kernels = (
        (cuda_kernels.demangle(symbol), sizes)
        for cubin in cuda_kernels.cubins(memoryview(library))
        for symbol, sizes in cuda_kernels.kernels(cubin)
    )
    return {each for each in kernels if wanted.search(each[0]) and not left_out.search(each[0])}


def compress(text: bytes) -> bytes:
    room, size = ctypes.create_string_buffer(len(text)), ctypes.c_size_t(len(text))
    length = cuda_kernels.libzstd.ZSTD_compress(room, size, text, size, ZSTD_LEVEL)
    if length < 0:
        sys.exit("zstd could not compress the list")
    return room.raw[:length]


def words(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    wheels = []
    minors_of: dict[Kernel, list[int]] = defaultdict(list)
    for minor in MINORS:
        wheel, library = download_library(minor)
        kernels = wanted_kernels(library)
        if not kernels:
            sys.exit(f"{wheel} has no kernels for sm_{cuda_kernels.ARCHITECTURE}")
        print(f"{wheel}: {len(kernels)} kernels", flush=True)
        wheels.append(f"#   {wheel}")
        for kernel in kernels:
            minors_of[kernel].append(minor)
    text = HEADER.format(wheels="\n".join(wheels)) + "".join(
        f"{words(minors)}\t{words(sizes)}\t{name}\n"
        for (name, sizes), minors in sorted(minors_of.items())
    )
    DATA.write_bytes(compress(text.encode()))


if __name__ == "__main__":
    main()
