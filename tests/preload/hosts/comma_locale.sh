#!/bin/bash
# Builds a locale whose numbers have a decimal comma, without the system's locale sources.
# usage: comma_locale.sh ./FOLDER
set -euo pipefail

{
    printf '<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n'
    for code in {0..127}; do
        printf '<U%04X> /x%02x\n' "$code" "$code"
    done
    echo 'END CHARMAP'
} >"$1.charmap"

cat >"$1.source" <<'SOURCE'
LC_NUMERIC
decimal_point "<U002C>"
thousands_sep "<U002E>"
grouping 3
END LC_NUMERIC
SOURCE

# The status is 1 after a warning, which each missing category gives.
localedef -c -f "$1.charmap" -i "$1.source" "$1" || test -s "$1/LC_NUMERIC"
