#!/bin/bash
# Gives each transcript here to the PTX tool, and compares what comes back with the transcript.
# usage: run.sh TOOL [--update]      --update: writes the answers into the transcripts
set -euo pipefail

tool=$(realpath "$1")
cd "$(dirname "$0")"
status=0
for transcript in *.txt; do
    answers=$("$tool" <"$transcript")
    if [[ ${2-} == --update ]]; then
        echo "$answers" >"$transcript"
    fi
    diff -u "$transcript" - <<<"$answers" || status=1
done
exit "$status"
