#!/bin/bash
# Checks that the product's includes run one way between folders, and form no circle among modules.
# A module is a .c file with its header. docs/development.md says what each folder is for.
# usage: check_includes.sh [ROOT]
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

MOST_MODULES=20

# What each folder may include beside itself and policy/base. Patterns are the shell's.
shared='policy preload/@(common|cuda|capture|cache)'
library=preload/library
tuner='preload/tuner preload/tuner/*'
declare -A allowed=(
    [policy/base]=''
    [policy]=''
    [policy/yaml]=''
    [policy/parse]='policy policy/yaml'
    [policy/load]='policy policy/@(yaml|parse)'
    [preload/common]='policy'
    [preload/cuda]='policy preload/common'
    [preload/cache]='policy preload/@(common|cuda)'
    [preload/capture]='policy preload/@(common|cuda|cache)'
    [preload/fatbin]='preload/cuda'
    [preload/ptx]='policy'
    [preload/ptx/parse]='policy preload/ptx'
    [preload/ptx/analysis]='policy preload/ptx preload/ptx/parse'
    [preload/ptx/emit]='policy preload/ptx preload/ptx/analysis'
    [preload/ptx/plan]='policy preload/ptx preload/ptx/@(analysis|emit)'
    [$library/core]="$shared"
    [$library/objects]="$shared $library/core"
    [$library/events]="$shared $library/@(core|objects)"
    [$library/tuning]="$shared $library/@(core|objects|events)"
    [$library/profile]="$shared $library/@(core|objects|events)"
    [$library/graphs]="$shared $library/@(core|objects|events|profile)"
    [$library/hooks]="$shared $library/*"
    [preload/tuner]="$shared"
    [preload/tuner/compile]="$shared preload/@(tuner|ptx|fatbin)"
    [preload/tuner/supervisor]="$shared preload/@(tuner|ptx) preload/tuner/compile"
    [preload/tuner/worker]="$shared preload/@(tuner|fatbin)"
    [preload/cli]="$shared"
    [preload/cli/run]="$shared preload/cli"
    [preload/cli/profile]="$shared preload/cli"
    [preload/cli/init]="$shared preload/@(cli|ptx|fatbin) preload/cli/profile preload/tuner/compile"
    [preload/cli/check]="$shared $tuner preload/cli"
    [preload/cli/tune]="$shared preload/cli"
    [preload/cli/report]="$shared preload/cli"
    [preload/cli/doctor]="$shared $tuner preload/cli preload/cli/check"
)
# The table of commands also holds those that start the tuner's processes.
declare -A also_allowed=([preload/cli/main.c]="$tuner")

status=0
complain() {
    echo "$*" >&2
    status=1
}

may_include() {
    local folder=${1%/*} pattern patterns
    read -ra patterns <<<"$folder policy/base ${allowed[$folder]-} ${also_allowed[$1]-}"
    for pattern in "${patterns[@]}"; do
        # shellcheck disable=SC2053 # It is a pattern.
        [[ ${2%/*} != $pattern ]] || return 0
    done
    return 1
}

mapfile -t files < <(find policy preload -name '*.[ch]' -o -name '*.cu')
while read -r count folder; do
    [[ -v allowed[$folder] ]] || complain "$folder: give this folder a row in $0"
    ((count <= MOST_MODULES)) || complain "$folder: $count modules are over $MOST_MODULES"
done < <(printf '%s\n' "${files[@]%.*}" | sort -u | sed 's|/[^/]*$||' | sort | uniq -c)

edges=()
while IFS=':"' read -r file line _ header _; do
    may_include "$file" "$header" || complain "$file:$line: this folder may not include $header"
    edges+=("${file%.*} ${header%.*}")
done < <(grep -Hn '^#include "' "${files[@]}")

if ! circles=$(printf '%s\n' "${edges[@]}" | tsort 2>&1 >/dev/null); then
    complain "These modules include each other in a circle:"$'\n'"$circles"
fi
exit "$status"
