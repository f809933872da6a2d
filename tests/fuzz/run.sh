#!/bin/bash
# Runs fuzz targets: briefly and from a fixed seed, or all at once for some seconds.
# usage: run.sh BUILD SECONDS|'' TARGET...
set -euo pipefail

build=$1
seconds=$2
shift 2
here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$build/findings"

fuzz() {
    local target=$1 log=$build/$1.log corpus=$scratch/$1 extent=(-seed=1 -runs=5000)
    if [[ $seconds ]]; then
        corpus=$build/corpus/$target
        extent=("-max_total_time=$seconds")
    fi
    local folders=("$corpus" "$here/seeds/$target" "$build/seeds/$target")
    mkdir -p "$corpus" "$build/seeds/$target"
    if env -u KTUNE_POLICY TMPDIR="$scratch" "$build/fuzz_$target" "${extent[@]}" -max_len=8192 \
        -timeout=60 -reload=0 -print_funcs=0 -dict="$here/words.dict" \
        -artifact_prefix="$build/findings/$target-" "${folders[@]}" >"$log" 2>&1; then
        echo "$target: $(tail -n 1 "$log")"
    else
        grep -v '^#[0-9]' "$log" >&2
        echo "$target failed. To repeat it, give that input's file to $build/fuzz_$target." >&2
        return 1
    fi
}

status=0
processes=()
for target; do
    fuzz "$target" &
    processes+=($!)
done
for process in "${processes[@]}"; do
    wait "$process" || status=1
done
exit "$status"
