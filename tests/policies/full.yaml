# A variant from a source, a repeated rule, and an include.
version: 1
include: [reshape.yaml]
kernels:
  - name: row-sums
    match: row_sums
    args: float sums[rows], const float x[rows * cols], int rows, int cols, volatile int done[1], int notify
    when: cols >= 32
    key: bucket(rows), cols
    reset_to_zero: [sums]
    while_tuning: {notify: 0}
    tolerance: {rtol: 1e-5, atol: 1e-6}
    variants:
      - name: persistent
        source: row_sums.cu
        kernel: row_sums_persistent
        params: {BLOCK: [128, 256, 512], ITEMS: [4, 8, 16]}
        when: cols <= BLOCK * ITEMS && cols % 4 == 0 && aligned(x, 16)
        block: BLOCK
        grid: rows
  - for: [{T: float, RTOL: 1e-6}, {T: double, RTOL: 1e-14}]
    match: "blur<$T>"
    args: $T *out, const $T *in, int width, int height
    tolerance: {rtol: $RTOL}
    variants:
      - params: {X: [16, 32, 64], Y: [2, 4, 8]}
        block: X, Y
        grid: ceil_div(width, X), ceil_div(height, Y)
