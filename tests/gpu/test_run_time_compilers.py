"""Kernels that CuPy, Numba, Triton and Inductor compile, with their caches cold and warm."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from background import Background, Words

HERE = Path(__file__).resolve().parent
KERNELS = HERE / "programs" / "jit_kernels.py"
LOOP = HERE.parents[1] / "scripts" / "loop" / "loop.py"

# The packages, a part of each kernel's symbol, and the kernel that must gain.
FRAMEWORKS = {
    "cupy": (["cupy"], ["product", "row_sum", "cupy_true_divide", "cupy_tanh"], "product"),
    "numba": (["numba_cuda"], ["product", "wave"], "product"),
    "triton": (["torch", "triton"], ["row_dots", "softmax"], None),
    "inductor": (["torch", "triton"], ["triton_poi"], None),
}
CACHES = ["CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"]


def caches_in(folder: Path) -> dict[str, str]:
    return {name: str(folder / name) for name in CACHES} | {"TORCHINDUCTOR_COMPILE_THREADS": "1"}


def write_policy(folder: Path, kernels: list[str]) -> None:
    rules = [
        {"name": kernel, "match": f"*{kernel}*", "variants": [{"recompile": "all"}]}
        for kernel in kernels
    ]
    (folder / "ktune.yaml").write_text(json.dumps({"kernels": rules}))


def cached_code(folder: Path) -> dict[Path, bytes]:
    files = [path for path in folder.rglob("*") if path.suffix in (".cubin", ".nbc")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_kernels_are_recompiled_whether_the_frameworks_cache_is_cold_or_warm(python, name) -> None:
    packages, kernels, gaining = FRAMEWORKS[name]
    python.need(*packages)
    write_policy(python.folder, kernels)
    cache = python.folder / "framework"

    def run_tuned() -> str:
        shutil.rmtree(python.folder / "cache" / "decisions", ignore_errors=True)
        output: str = python.preloaded(KERNELS, name, **caches_in(cache))
        tuned = python.events("tuned")
        for each in tuned:
            print(each["rule"], each["original_us"], each.get("winner_us"), each.get("params"))
        assert {each["rule"] for each in tuned} == set(kernels)
        recompiled = [e["symbol"] for e in python.events("launch") if e["variant"] == "recompile"]
        assert not gaining or any(gaining in symbol for symbol in recompiled)
        return output

    cold = run_tuned()
    code = cached_code(cache)
    assert code
    assert run_tuned() == cold
    assert python.bare(KERNELS, name, **caches_in(cache)) == cold
    assert cached_code(cache) == code


@pytest.mark.parametrize(("name", "advice"), [("cupy", "CUPY_CACHE_DIR"), ("numba", ".nbi")])
def test_a_cache_that_was_filled_without_ktune_is_named_once(
    python, background: Background, name: str, advice: str
) -> None:
    python.need(*FRAMEWORKS[name][0])
    write_policy(python.folder, FRAMEWORKS[name][1])
    cache = python.folder / "framework"
    bare = python.bare(KERNELS, name, **caches_in(cache))

    log = python.folder / "log.txt"
    assert python.preloaded(KERNELS, name, KTUNE_LOG_FILE=str(log), **caches_in(cache)) == bare
    [warning] = log.read_text().splitlines()
    assert advice in warning

    shutil.rmtree(cache)
    assert python.preloaded(KERNELS, name, **caches_in(cache)) == bare
    assert any(launch["variant"] == "recompile" for launch in python.events("launch"))


@pytest.mark.parametrize("name", ["cupy", "numba"])
def test_a_loop_keeps_its_bits_without_a_policy(python, background: Background, name: str) -> None:
    python.need(*FRAMEWORKS[name][0])
    loop: Words = [sys.executable, LOOP, name, "-s", "2048", "-n", "50"]
    bare = background.hash_of("bare", loop, **caches_in(python.folder / "bare_caches"))

    tuned = [*background.ktune_run, *loop, "-w", "go"]
    with background.start("first", tuned, KTUNE_LOG="info", **caches_in(python.folder)) as run:
        run.wait_for(lambda: "is in use" in run.output())
        hashes = run.finish()
    assert set(hashes) == {bare}
    assert not re.findall(r"(?m)^ktune: (?:warning|error):.*", run.output())
