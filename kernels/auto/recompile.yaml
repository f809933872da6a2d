# The last rule of the policy `auto`. It takes every kernel that no earlier rule has taken.
automatic: true
kernels:
  - name: auto
    match: '*'
    variants:
      - recompile: all
