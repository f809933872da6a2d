#!/usr/bin/env python3
"""Runs each family's application bare, with a cold cache and with a warm one. Needs a GPU."""

import argparse
import tempfile
from pathlib import Path

from measure import ROOT, label, print_header, print_row, run_bare, run_preloaded, tried

FAMILIES = ["matmul", "softmax", "pointwise", "pointwise --large", "row_sums", "accumulate"]


def measure(family: str, build: Path) -> None:
    name, *flags = family.split()
    command = [str(build / "kernels" / name), *flags]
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
            f"`{label(decision)}`",
            f"{before.us:.1f}",
            f"{after.us:.1f}",
            f"{before.us / after.us:.2f}",
            "yes" if before.checksum == after.checksum else "no",
            f"{right} of {len(candidates)}",
            f"{decision.get('tuning_ms', 0) / 1000:.1f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    print_header(
        *("Family", "Case", "Winner", "Bare µs", "ktune µs", "Speed-up"),
        *("Same bits", "Right candidates", "Tuning s"),
    )
    for family in arguments.families:
        measure(family, arguments.build)


if __name__ == "__main__":
    main()
