#!/bin/bash
# Runs clang-tidy on a file, unless it has passed with the same tool, settings, flags and text.
# The analyser takes minutes for the whole tree, so all checkouts share one record of passes.
# usage: tidy_file.sh FILE COMPILER-FLAG...
set -euo pipefail

file=$1
shift
passes=${TIDY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktune-lint}
hash=$({
    clang-tidy --version
    clang-tidy --dump-config "$file" --
    echo "$@"
    cc -M -MT '' "$@" "$file" | tr -d ':\134' | xargs sha256sum
} | sha256sum)
pass=$passes/${hash%% *}

[[ ! -e $pass ]] || exit 0
clang-tidy --quiet "$file" -- "$@"
mkdir -p "$passes"
touch "$pass"
