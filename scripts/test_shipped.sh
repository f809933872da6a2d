#!/bin/bash
# Compiles every shipped variant with NVIDIA's own NVRTC, which needs no GPU.
# usage: test_shipped.sh KTUNE POLICY-FOLDER [OPTION-OF-CHECK...]
set -euo pipefail

ktune=$1
folder=$2
shift 2
errors=$(mktemp)
trap 'rm -f "$errors"' EXIT

# Users may have candidates that do not compile. Here that is a failure, as is a variant left out.
shopt -s globstar
for policy in "$folder"/**/*.yaml; do
    # The variants of a file that only defines or includes are checked in the files that list rules.
    grep -q '^kernels:' "$policy" || { "$ktune" check --no-compile "$policy" >/dev/null && continue; }
    if ! summary=$("$ktune" check "$@" "$policy" 2>"$errors" | tail -n 1) || [[ -s $errors ]] || {
        grep -Eq 'source: .*\.cuh?\b' "$policy" &&
            ! grep -Eq '^NVRTC .* from ([0-9]+) of \1 variants? with a source$' <<<"$summary"
    }; then
        cat "$errors" >&2
        echo "FAILED: $policy: $summary" >&2
        exit 1
    fi
    echo "$policy: $summary"
done
