#!/usr/bin/env python3
"""Runs each family's application bare, with a cold cache and with a warm one. Needs a GPU.

The application times launches queued behind a delay. A short kernel's time differs from process to
process, so a figure is the median over several, bare and warm in turn. "Reported" is the speed-up
in ktune's decision, and "Gap" how far that lies above the one that the application sees. The cases
of `--cached` fit well in an H100's L2 cache, or fill most of it.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from measure import (
    ROOT,
    Case,
    Event,
    fill_cache,
    label,
    preloading,
    print_header,
    print_row,
    require,
    run_bare,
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


def print_case(family: str, decision: Event, bare: list[Case], warm: list[Case]) -> None:
    before, after = median(each.us for each in bare), median(each.us for each in warm)
    candidates = tried(decision)
    right = sum(each["status"] == "ok" for each in candidates)
    print_row(
        family,
        bare[0].name,
        f"{bare[0].size / 1e6:.0f}",
        f"`{label(decision)}`",
        f"{before:.1f}",
        f"{after:.1f}",
        *compare_speed_ups(before / after, decision),
        "yes" if len({each.checksum for each in bare + warm}) == 1 else "no",
        f"{right} of {len(candidates)}",
        f"{decision.get('tuning_ms', 0) / 1000:.1f}",
    )


def measure(family: str, build: Path, pair_count: int) -> None:
    name, *flags = family.split()
    command = [str(build / "kernels" / name), *flags, "--sizes"]
    with tempfile.TemporaryDirectory() as folder:
        variables = preloading(build, ROOT / "kernels" / name / "ktune.yaml", Path(folder))
        decisions = fill_cache(command, variables, Path(folder))
        pairs = [(run_bare(command), run_bare(command, variables)) for _ in range(pair_count)]
    bare_cases = zip(*(bare for bare, _ in pairs), strict=True)
    warm_cases = zip(*(warm for _, warm in pairs), strict=True)
    for decision, bare, warm in zip(decisions, bare_cases, warm_cases, strict=True):
        print_case(name, decision, list(bare), list(warm))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--pairs", type=int, default=5, help="bare and warm runs of a family")
    arguments = parser.parse_args()
    require("the kernel families")
    print_header(
        *("Family", "Case", "Data MB", "Winner", "Bare µs", "ktune µs"),
        *("Speed-up", "Reported", "Gap", "Same bits", "Right candidates", "Tuning s"),
    )
    for family in arguments.families:
        measure(family, arguments.build, arguments.pairs)


if __name__ == "__main__":
    main()
