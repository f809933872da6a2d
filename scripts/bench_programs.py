#!/usr/bin/env python3
"""Measures what `ktune init` and `ktune run` gain on whole programs. Needs a GPU.

The folder holds bin/NAME, data/ and programs.json, a list with the fields of `Program` in
program_runs.py. Each program runs bare, under `ktune init`, under a first `ktune run`, and then
warm and bare in turn. Kernel time is CUPTI's sum over the program's own process. Figures are
medians, and "Noise" is the range of the bare wall times over their median. Hot kernels are those
that make up 95% of the bare kernel time. A program with a failed run is left out of the means.

With --auto there is no policy and no CUPTI, and the figures are wall times. Each program runs bare
and with an empty cache in turn, then on the last cache until a run starts no process and no kernel
is on its way to becoming hot, and then bare and warm in turn. What a run adds is the median over
its pairs.
"""

import argparse
import json
import math
import tempfile
import time
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from measure import ROOT, gpu_name, require
from program_costs import measure_costs
from program_gains import measure_gains
from program_runs import Program, Setup, find_cupti


def cupti_variables(arguments: argparse.Namespace) -> dict[str, str]:
    if arguments.no_cupti or arguments.auto:
        return {}
    library = arguments.build.resolve() / "tests" / "libkernel_time.so"
    if not library.exists():
        raise SystemExit(f"There is no {library}. `make bench-programs` builds it.")
    cupti = arguments.cupti or find_cupti()
    if not cupti:
        raise SystemExit("There is no libcupti in the toolkit or in a wheel. Name it with --cupti.")
    variables = {"CUDA_INJECTION64_PATH": str(library), "KERNEL_TIME_CUPTI": str(cupti.resolve())}
    return variables | ({"KERNEL_TIME_SERIAL": "1"} if arguments.serial else {})


def choose_programs(arguments: argparse.Namespace) -> list[Program]:
    listed = json.loads((arguments.list or arguments.programs / "programs.json").read_text())
    programs = [Program(**entry) for entry in listed]
    chosen: dict[str, Program] = {}
    for pattern in arguments.only or ["*"]:
        some = [each for each in programs if fnmatch(each.name, pattern) or each.group == pattern]
        if not some:
            raise SystemExit(f"The list has no program or group {pattern}.")
        chosen |= {each.name: each for each in some}
    for name in chosen:
        if not (arguments.programs / "bin" / name).is_file():
            raise SystemExit(f"There is no bin/{name} in {arguments.programs}.")
    return list(chosen.values())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", type=Path, help="the folder")
    add("--build", type=Path, default=ROOT / "build")
    add("--list", type=Path, help="in place of programs.json")
    add("--only", nargs="+", metavar="NAME", help="programs, patterns for them, or groups")
    add("--output", type=Path, default=Path("bench_programs.json"), help="saved after each program")
    add("--work", type=Path, help="a new folder that keeps each program's logs, policy and cache")
    add("--policy", type=Path, help="skip `ktune init`, and use this for all programs")
    add("--pairs", type=int, default=3, help="bare and warm runs of a program")
    add("--wall-pairs", type=int, default=0, help="further pairs without CUPTI, for the wall times")
    add("--jobs", type=int, default=1, help="programs that tune at once, and disturb each other")
    add("--timeout", type=float, default=120, help="seconds for one run")
    add("--deadline", type=float, default=math.inf, help="seconds for everything")
    add("--cupti", type=Path, help="the path of libcupti")
    add("--serial", action="store_true", help="CUPTI adds no code to kernels, and none overlap")
    add("--no-cupti", action="store_true", help="measure wall times only")
    add("--auto", action="store_true", help="measure what `ktune run` costs without a policy")
    add = parser.add_argument_group("with --auto").add_argument
    add("--first-pairs", type=int, help="bare and first runs, if not as many as --pairs")
    add("--max-runs", type=int, default=40, help="on one cache, until no kernel is left to tune")
    add("--with-init", action="store_true", help="also time warm runs under `ktune init`'s policy")
    arguments = parser.parse_args()
    if arguments.auto and (arguments.policy or arguments.wall_pairs):
        parser.error("--auto takes no --policy and no --wall-pairs")
    if not arguments.auto and (arguments.first_pairs or arguments.with_init):
        parser.error("--first-pairs and --with-init need --auto")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    programs = choose_programs(arguments)
    require("whole programs")
    with suppress(FileNotFoundError):
        arguments.gpu = gpu_name()
        print(f"{arguments.gpu}\n")
    setup = Setup(
        programs=arguments.programs.resolve(),
        ktune=arguments.build.resolve() / "ktune",
        policy=arguments.policy and arguments.policy.resolve(strict=True),
        cupti=cupti_variables(arguments),
        timeout_s=arguments.timeout,
        deadline=time.monotonic() + arguments.deadline,
    )
    measure = measure_costs if arguments.auto else measure_gains
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        results = measure(programs, setup, arguments, (arguments.work or Path(folder)).resolve())
    if missed := [each.name for each in programs[len(results) :]]:
        print(f"\nNot measured before the deadline: {' '.join(missed)}")
    raise SystemExit(1 if any(each["failed"] for each in results) else 0)


if __name__ == "__main__":
    main()
