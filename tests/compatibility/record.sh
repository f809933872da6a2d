#!/bin/bash
# Records what another version of ktune writes; see README.md.
# usage: record.sh ITS-BUILD OUR-BUILD OUTPUT-FOLDER
set -euo pipefail

here=$(realpath "$(dirname "$0")")
theirs=$(realpath -e "$1")
ours=$(realpath -e "$2")
mkdir "$3"
output=$(realpath "$3")
unset "${!KTUNE_@}"

# The files name the policy's folder. A private mount gives it a name that is the same anywhere.
# shellcheck disable=SC2016 # The inner shell expands them.
unshare -Urm bash -euc '
    mount -t tmpfs -o mode=700 none /mnt && cd /mnt && cp -r "$1"/inputs/. .
    PATH=$3/tests/preload:$PATH LD_LIBRARY_PATH=$3/sim LD_PRELOAD=$2/libktune.so \
        KTUNE_CACHE_DIR=cache KTUNE_TRACE=trace.jsonl "$1/scenario.sh"
    echo ".const .u32 table;" >>variant.ptx
    PATH=$3/tests/preload:$PATH LD_LIBRARY_PATH=$3/sim LD_PRELOAD=$2/libktune.so \
        KTUNE_CACHE_DIR=with-variable KTUNE_LOG=error app image:original.ptx increment
    cp -r cache with-variable trace.jsonl "$4"' - "$here" "$theirs" "$ours" "$output"
