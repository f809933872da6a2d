kernels:
  - match: increment
    args: float x[n], int n, int seen[1]
    ignore: seen
    tolerance: {rtol: 1e-6}
    when: n > 0
    variants:
      - {name: prebuilt, source: variant.ptx, kernel: increment_prebuilt,
         params: {BLOCK: 512}, block: BLOCK}
      - {params: {BLOCK: [128, 2048]}, block: BLOCK}
      - {name: half, grid: n / 128, block: 64}
      - {name: never, source: never.cu, options: -DUNUSED=1, when: n < 0}
