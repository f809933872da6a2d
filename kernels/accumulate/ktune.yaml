# A kernel that adds to its output. Trials start from zero; the application's totals never do.
kernels:
  - match: accumulate
    args: float totals[16]
    key: bucket(grid.x)
    reset_to_zero: [totals]
    # The blocks add in any order, which rounds differently once a total has a fraction.
    tolerance: {rtol: 1e-6}
    deterministic: false
    variants:
      - name: fetched
        source: inlining.cu
        kernel: accumulate_fetched
        params: {INLINING: [__noinline__, __forceinline__]}
