#!/usr/bin/env python3
"""Runs each family's application bare, with a cold cache and with a warm one. Needs a GPU.

The times are the application's own medians, bare and warm, of launches queued behind a delay.
"Reported" is the speed-up in ktune's decision, and "Gap" how far that lies above the one that the
application sees. The cases of `--cached` fit well in an H100's L2 cache, or fill most of it.
"""

import argparse
import tempfile
from pathlib import Path

from measure import (
    ROOT,
    Event,
    label,
    print_header,
    print_row,
    require,
    run_bare,
    run_preloaded,
    tried,
)

FAMILIES = [
    *("matmul", "matmul --cached", "softmax", "softmax --cached"),
    *("pointwise", "pointwise --cached", "pointwise --large"),
    *("row_sums", "row_sums --cached", "accumulate", "accumulate --cached"),
]


def compare_speed_ups(seen: float, decision: Event) -> tuple[str, str, str]:
    if not decision.get("winner_us"):
        return f"{seen:.2f}", "", ""
    reported = decision["original_us"] / decision["winner_us"]
    return f"{seen:.2f}", f"{reported:.2f}", f"{reported / seen - 1:+.1%}"


def measure(family: str, build: Path) -> None:
    name, *flags = family.split()
    command = [str(build / "kernels" / name), *flags, "--sizes"]
    policy = ROOT / "kernels" / name / "ktune.yaml"
    bare = run_bare(command)
    with tempfile.TemporaryDirectory() as folder:
        tuned = run_preloaded(command, build, policy, Path(folder))
    for before, after, decision in zip(bare, tuned.cases, tuned.decisions, strict=True):
        candidates = tried(decision)
        right = sum(each["status"] == "ok" for each in candidates)
        print_row(
            name,
            before.name,
            f"{before.size / 1e6:.0f}",
            f"`{label(decision)}`",
            f"{before.us:.1f}",
            f"{after.us:.1f}",
            *compare_speed_ups(before.us / after.us, decision),
            "yes" if before.checksum == after.checksum else "no",
            f"{right} of {len(candidates)}",
            f"{decision.get('tuning_ms', 0) / 1000:.1f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    require("the kernel families")
    print_header(
        *("Family", "Case", "Data MB", "Winner", "Bare µs", "ktune µs"),
        *("Speed-up", "Reported", "Gap", "Same bits", "Right candidates", "Tuning s"),
    )
    for family in arguments.families:
        measure(family, arguments.build)


if __name__ == "__main__":
    main()
