#!/bin/bash
# Runs the tests of a finished build, from the repository's root.
# usage: test.sh [BUILD] [--gpu] [--trace=on|off] [--arch=CC]
#   --gpu      only those that need a GPU
#   --trace    runs the preload tests only with, or only without, the trace
#   --arch     compiles the shipped variants only for that compute capability
set -uo pipefail

only_gpu=false
build=build
trace=--trace=both
architectures=(90 75)
for argument; do
    case $argument in
    --gpu) only_gpu=true ;;
    --trace=*) trace=$argument ;;
    --arch=*) architectures=("${argument#*=}") ;;
    *) build=$argument ;;
    esac
done
build=$(realpath -e "$build") || exit 2
failed=()

# Status 77 is a program's way to say that it has no GPU.
run() {
    "$@"
    case $? in
    0) ;;
    77) echo "SKIPPED, for want of a GPU: $*" ;;
    *) failed+=("$*") ;;
    esac
}

# The user's own Python has the frameworks, if any has; the system's has pytest.
run_pytest() {
    local python=python3
    $python -c 'import pytest' 2>/dev/null || python=/usr/bin/python3
    run "$python" -m pytest -q -rs -p no:cacheprovider tests/gpu --build "$build"
}

if ! $only_gpu; then
    for source in tests/unit/test_*.c; do
        run "$build/${source%.c}"
    done
    for architecture in "${architectures[@]}"; do
        run scripts/test_shipped.sh "$build/ktune" kernels --arch "$architecture"
    done
    run tests/ptx/run.sh "$build/tests/ptx-tool"
    run "$build/tests/ptx-value-test"
    run scripts/test_manual.py "$build/ktune"
    run env LD_LIBRARY_PATH="$build/sim" "$build/tests/conformance"
    run "$build/tests/preload-test" "$trace"
    run env LD_LIBRARY_PATH="$build/sim" "$build/tests/differential" --count 30
fi
run "$build/tests/conformance"
run "$build/tests/preload-test" --gpu "$trace"
run "$build/tests/differential" --count 500
run_pytest

if ((${#failed[@]})); then
    printf 'FAILED: %s\n' "${failed[@]}"
    exit 1
fi
echo "No test failed."
