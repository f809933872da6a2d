"""Follows the recipe in docs/triton.md, with that page's own files."""

import re
import shutil
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "triton.md"


def launches_of_add(python):
    return [launch for launch in python.events("launch") if launch["symbol"] == "add"]


def test_a_triton_kernel_is_redirected_to_another_cubin(python):
    python.need("torch", "triton")
    files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL))
    for name in ("app.py", "cubins.py"):
        (python.folder / name).write_text(files[name])
    python.bare("cubins.py")
    python.preloaded("app.py", KTUNE_MODE="observe")
    code = launches_of_add(python)[0]["code"]
    (python.folder / "ktune.yaml").write_text(files["ktune.yaml"].replace("HASH", code))

    for allocator in ("expandable_segments:False", "expandable_segments:True"):
        shutil.rmtree(python.folder / "cache", ignore_errors=True)
        python.preloaded("app.py", PYTORCH_CUDA_ALLOC_CONF=allocator)
        (tuned,) = python.events("tuned")
        print(allocator, {name: tuned[name] for name in tuned if name != "candidates"})
        assert [candidate["status"] for candidate in tuned["candidates"]] == ["ok"] * 6
        variants = [launch["variant"] for launch in launches_of_add(python)]
        assert variants == ["original", "rebuilt", "rebuilt"]

    python.preloaded("app.py")
    assert [launch["variant"] for launch in launches_of_add(python)] == ["rebuilt"] * 3
