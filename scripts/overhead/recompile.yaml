# The same kernels, recompiled. Each launch then checks its guards.
kernels:
  - match: ruled_*
    variants:
      - recompile: [no_alias, reshape]
