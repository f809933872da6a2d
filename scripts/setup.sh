#!/bin/bash
# Installs what is missing for building and testing, on Debian or Ubuntu.
# usage: setup.sh NVCC [--lint | --fuzz | --stress]
set -euo pipefail

packages=(gcc g++ binutils libyaml-dev libjson-c-dev uthash-dev libxxhash-dev libcmocka-dev
    python3 python3-pytest)
if [[ ${2:-} == --lint ]]; then
    packages+=(clang-format clang-tidy shellcheck python3-venv)
elif [[ ${2:-} == --fuzz ]]; then
    packages+=(clang libclang-rt-dev)
elif [[ ${2:-} == --stress ]]; then
    packages+=(openmpi-bin libopenmpi-dev valgrind)
fi

if [[ ! -x ${1:-} ]]; then
    echo "ktune is built with the CUDA toolkit, 12.4 or later, and there is no nvcc." >&2
    echo "Install the toolkit, and put nvcc on PATH or set CUDA_HOME." >&2
    exit 1
fi

if ! command -v apt-get >/dev/null; then
    echo "Without apt-get, install your system's equivalents of: ${packages[*]}" >&2
    exit 0
fi

missing=()
for package in "${packages[@]}"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
        missing+=("$package")
    fi
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
        echo "Please have these packages installed: ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo)
fi
# apt-get fails while another is running, and .ci/run sets up for two stages at once.
exec {lock}<"$0"
flock "$lock"
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
