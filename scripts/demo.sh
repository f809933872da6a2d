#!/bin/bash
# Runs a naive matrix product bare, and then twice with ktune preloaded.
# usage: demo.sh [BUILD]
set -euo pipefail

build=$(realpath -e "${1:-build}")
policy=kernels/matmul/ktune.yaml
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

app=("$build/kernels/matmul")
status=0
"${app[@]}" >"$scratch/bare" 2>"$scratch/errors" || status=$?
if ((status == 77)); then
    cat <<'END'
There is no GPU here, so this demo runs on the SIMULATED driver. The interception, the sandbox
and the checks are the real ones. The times come from a made-up cost model and say nothing about
any GPU.

END
    app=(env LD_LIBRARY_PATH="$build/sim" "$build/kernels/matmul-sim" --small)
    "${app[@]}" >"$scratch/bare"
elif ((status != 0)); then
    cat "$scratch/bare" "$scratch/errors" >&2
    exit "$status"
fi

preloaded() {
    KTUNE_POLICY=$policy KTUNE_CACHE_DIR=$scratch/cache KTUNE_LOG=$1 \
        LD_PRELOAD=$build/libktune.so "${app[@]}" 2>&1 | tee "$scratch/$2" | grep -v ': launch '
}

echo "The policy, $policy:"
sed 's/^/    /' "$policy"
printf '\n1. The application, bare:\n'
cat "$scratch/bare"
printf '\n2. With LD_PRELOAD=libktune.so. The first launch is tuned:\n'
preloaded debug cold
printf '\n3. Again. The winner comes from the cache:\n'
preloaded info warm

echo
grep '^case=' "$scratch/warm" | paste -d ' ' "$scratch/bare" - |
    LC_ALL=C awk -F '[ =]' -v simulated=$((status == 77)) '{
        same = ($8 "") == ($16 "")
        printf "%s: %s us bare, %s us with ktune: %.1fx%s, with %s output\n", $2, $4, $12, $4 / $12,
            simulated ? " on the simulated clock" : " as fast", same ? "bit-identical" : "DIFFERENT"
        wrong += !same
    } END { exit wrong > 0 }'
