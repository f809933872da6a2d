#!/bin/bash
# Gives every kind of event, a decision for n=1024 and a capture of n=2048.
# It runs in a copy of inputs/, with the library preloaded and `app` on PATH.
set -euo pipefail

export KTUNE_LOG=error
KTUNE_MODE=apply app image:original.ptx increment
app image:original.ptx increment increment
app image:original.ptx increment
KTUNE_MODE=observe app image:original.ptx invalid
KTUNE_MODE=capture app image:original.ptx n:2048 increment
