#!/bin/bash
# Runs a naive matrix product bare, has `ktune init` write its policy, and runs it twice with that.
# usage: demo.sh [BUILD]
set -euo pipefail

build=$(realpath -e "${1:-build}")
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
    export LD_LIBRARY_PATH=$build/sim
    app=("$build/kernels/matmul-sim" --small)
    "${app[@]}" >"$scratch/bare"
elif ((status != 0)); then
    cat "$scratch/bare" "$scratch/errors" >&2
    exit "$status"
fi

cd "$scratch"
export KTUNE_POLICY=$scratch/ktune.yaml KTUNE_CACHE_DIR=$scratch/cache

echo '1. The application, bare:'
cat bare
printf '\n2. ktune init profiles it, and writes a policy:\n'
KTUNE_POLICY='' "$build/ktune" init -- "${app[@]}" >/dev/null 2>errors || { cat errors >&2 && exit 1; }
sed 's/^./    &/' ktune.yaml
printf '\n3. ktune run. The first launch waits while its kernel is recompiled and tuned:\n'
"$build/ktune" run -q -- "${app[@]}"
printf '\n4. Again. The winner comes from the cache:\n'
"$build/ktune" run -q -- "${app[@]}" | tee warm
printf '\n5. ktune report says what the winner changed:\n'
"$build/ktune" report

echo
grep '^case=' "$scratch/warm" | paste -d ' ' "$scratch/bare" - |
    LC_ALL=C awk -F '[ =]' -v simulated=$((status == 77)) '{
        same = ($8 "") == ($16 "")
        printf "%s: %s us bare, %s us with ktune: %.1fx%s, with %s output\n", $2, $4, $12, $4 / $12,
            simulated ? " on the simulated clock" : " as fast", same ? "bit-identical" : "DIFFERENT"
        wrong += !same
    } END { exit wrong > 0 }'
