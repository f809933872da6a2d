# The policy for any program: it finds the hot kernels, and tunes them in the background. Under
# `automatic`, only bit-identical candidates win, and rules with `deterministic: false` are left out.
automatic: true
include: [../pytorch/ktune.yaml, recompile.yaml]
