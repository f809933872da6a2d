#!/bin/bash
# Checks the format of all code, and analyses it.
# usage: lint.sh COMPILER-FLAG...
set -euo pipefail

files() {
    git ls-files -z --cached --others --exclude-standard -- "$@"
}

tools=build/lint
if [[ ! -x $tools/bin/mypy ]]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install -q -r scripts/lint-requirements.txt
fi

echo clang-format
files '*.[ch]' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
echo includes
scripts/check_includes.sh
echo shellcheck
files '*.sh' .ci/run | xargs -0 shellcheck
echo ruff
"$tools/bin/ruff" check -q .
"$tools/bin/ruff" format -q --diff .
echo mypy
"$tools/bin/mypy" scripts
echo clang-tidy
tool=$({
    clang-tidy --version
    files '*.clang-tidy' | xargs -0 sha256sum
} | sha256sum)
files '*.c' | xargs -0 -P "$(nproc)" -I {} scripts/tidy_file.sh "$tool" {} "$@" 2>&1 |
    { grep -v ' generated\.$' || true; }
