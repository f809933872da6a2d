#!/bin/bash
# Runs clang-tidy on a file, unless it has passed with the same tool, settings, flags and text.
# The analyser takes minutes for the whole tree, so all checkouts share one record of passes.
# usage: tidy_file.sh TOOL FILE COMPILER-FLAG...
#   TOOL   a hash of clang-tidy's version and settings
set -euo pipefail

tool=$1
file=$2
shift 2
passes=${TIDY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktune-lint}
hash=$({
    echo "$tool" "$@"
    cc -M -MT '' "$@" "$file" | tr -d ':\134' | xargs sha256sum
} | sha256sum)
pass=$passes/${hash%% *}

[[ ! -e $pass ]] || exit 0
# Huge pages make the analyser a tenth faster.
GLIBC_TUNABLES=glibc.malloc.hugetlb=1 clang-tidy --quiet "$file" -- "$@"
mkdir -p "$passes"
touch "$pass"
