#!/usr/bin/env python3
"""Measures the GPU memory that tuning takes. Needs a GPU that nothing else uses.

A kernel reads a buffer of R bytes and writes one of W, and the rule declares both sizes. Its launch
has too few blocks, so the variant wins and the winner's checks run. During the first launch a
second thread polls `cudaMemGetInfo`, which counts all processes, every half millisecond. Afterwards
the program polls until the level is within 4 MiB of that before the launch, for at most 10 s.
Figures are MiB above that level. The remainder is the peak less R + 3 W, and includes the worker's
context.
"""

import argparse
from pathlib import Path

from measure import ROOT, label, print_header, print_row, require, run_cold

MIB = 1 << 20

# R and W, in MiB.
CASES = [(4, 4), (2048, 4), (4, 2048), (1024, 1024)]

RULE = {
    "match": "fold",
    "args": "float out[out_count], const float in[in_count], int64_t out_count, int64_t in_count",
    "write_only": ["out"],
    "variants": [{"name": "wide", "grid": "min(ceil_div(out_count, block.x), 32 * device.sms)"}],
}


def measure(read: int, written: int, build: Path) -> None:
    command = [
        str(build / "tests/tuning/first_launch"),
        "memory",
        str(read * MIB),
        str(written * MIB),
    ]
    [line], [decision] = run_cold(command, build, RULE)
    peak, returned, settled = (
        round(int(line[name]) / MIB) for name in ("peak", "returned", "settled")
    )
    copies = read + 3 * written
    print_row(
        *(read, written, f"`{label(decision)}`", peak, copies, peak - copies),
        *(returned, settled, f"{float(line['seconds']):.1f}"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    require("GPU memory while tuning")
    print_header(
        *("R MiB", "W MiB", "Winner", "Peak", "R + 3 W", "Remainder"),
        *("Held on return", "Held when settled", "Settling s"),
    )
    for read, written in CASES:
        measure(read, written, arguments.build)


if __name__ == "__main__":
    main()
