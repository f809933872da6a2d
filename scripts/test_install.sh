#!/bin/bash
# Installs from the tarball and from a fresh clone, and uses both on the simulated driver.
# usage: test_install.sh [BUILD]      after `make test-programs`, from the repository's root
set -euo pipefail

build=$(realpath -e "${1:-build}")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
unset "${!KTUNE_@}"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

simulated() {
    LD_LIBRARY_PATH=$build/sim "$@"
}

# The second run must take a winner other than the original from the cache, and match a bare run.
tunes() {
    local prefix=$1 app=("$build/kernels/$2-sim" --small) event
    simulated "${app[@]}" >bare
    for event in tuned cached; do
        simulated env KTUNE_TRACE="$2.$event" LD_PRELOAD="$prefix/lib/libktune.so" "${app[@]}" >preloaded
        grep "\"event\":\"$event\"" "$2.$event" | grep -v '"winner":"original"' >/dev/null ||
            fail "$2 has no $event winner with $prefix"
    done
}

try_installation() (
    prefix=$1
    ktune=$prefix/bin/ktune
    cd "$(mktemp -d -p "$scratch")"
    export KTUNE_CACHE_DIR=$PWD/cache

    simulated "$ktune" init -- "$build/kernels/matmul-sim" --small >init.log 2>&1 ||
        fail "$(cat init.log)"
    tunes "$prefix" matmul
    diff <(grep -o '[^=]*$' bare) <(grep -o '[^=]*$' preloaded) || fail "the product differs"
    KTUNE_POLICY=softmax tunes "$prefix" softmax
    "$ktune" report >report.txt
    grep -qF "policy: $prefix/share/ktune/softmax/ktune.yaml" report.txt ||
        fail "the shipped policy was not the installed one"
    simulated "$ktune" doctor >doctor.txt
    grep -qx '0 problems, 0 warnings' doctor.txt || fail "$(cat doctor.txt)"

    shopt -s globstar
    for policy in "$root"/kernels/**/ktune.yaml; do
        name=$(dirname "${policy#"$root"/kernels/}")
        "$ktune" check --no-compile "$name" >check.txt
        # Only files with rules are listed, and a policy may have all of its rules in includes.
        grep -qF "$prefix/share/ktune/$name/" check.txt || fail "$name is not installed"
    done
    test -s "$prefix/share/man/man1/ktune.1" || fail "there is no man page"
)

root=$PWD
echo "From the tarball, moved after unpacking"
tar -C "$scratch" -xf "$(make -s --no-print-directory BUILD="$build" dist | tail -n 1)"
mv "$scratch"/ktune-* "$scratch/unpacked"
try_installation "$scratch/unpacked"

echo "From a clone that is gone"
git clone -q . "$scratch/clone"
in_clone=(make -s --no-print-directory -C "$scratch/clone" BUILD=build CFLAGS=-O0)
"${in_clone[@]}" -j"$(nproc)" install PREFIX="$scratch/installed" >/dev/null

staged=(DESTDIR="$scratch/staging area" PREFIX=/opt/ktune)
"${in_clone[@]}" install "${staged[@]}" >/dev/null
diff -r "$scratch/installed" "$scratch/staging area/opt/ktune" || fail "DESTDIR changes the files"
own="$scratch/staging area/opt/ktune/share/ktune/own.yaml"
touch "$own"
"${in_clone[@]}" uninstall "${staged[@]}"
[[ $(find "$scratch/staging area" ! -type d) == "$own" ]] ||
    fail "uninstall must remove ktune's files, and only those"

# The quotes keep each tilde for make, as dash does.
home="$scratch/my home"
HOME=$home "${in_clone[@]}" install 'PREFIX=~/.local' >/dev/null
HOME=$home "${in_clone[@]}" install 'DESTDIR=~' 'PREFIX=/a~b' >/dev/null
[[ -x $home/.local/bin/ktune && -x $home/a~b/bin/ktune ]] || fail "a leading ~ must be the home folder"
HOME=$home "${in_clone[@]}" uninstall 'PREFIX=~/.local'
[[ ! -e $home/.local/bin/ktune ]] || fail "uninstall must find the home folder too"
! "${in_clone[@]}" install 'PREFIX=~no-such-user/x' 2>/dev/null || fail "an unknown user must be refused"

rm -rf "$scratch/clone"
try_installation "$scratch/installed"
diff -r "$scratch"/{unpacked,installed}/share/ktune || fail "the two have different policies"
scripts/test_shipped.sh "$scratch/installed/bin/ktune" "$scratch/installed/share/ktune" --samples 1 >/dev/null
echo "Both installations work."
