# A space of over a thousand candidates, for coordinate descent. They sum in the original's order,
# so there is no tolerance.
kernels:
  - name: matmul-tiled
    match: matmul
    args: >-
      float c[rows * columns], const float a[rows * depth], const float b[depth * columns],
      int rows, int columns, int depth
    when: threads.x >= rows && threads.y >= columns && max(columns, depth) <= 1 << 30
    key: bucket(rows), bucket(columns), bucket(depth)
    write_only: [c]
    search: coordinate
    budget_ms: 300000
    variants:
      - name: tiled
        source: tiled.cu
        kernel: matmul_tiled
        params:
          ROWS: [1, 2, 4, 8]
          COLUMNS: [1, 2, 4, 8]
          X: [8, 16, 32]
          Y: [4, 8, 16, 32]
          DEPTH: [4, 8, 16, 32]
          PAD: [0, 4]
        # Threads, sums in a quarter of the register file, static shared memory, the grid's height.
        when: >-
          X * Y >= 64 && X * Y <= 512
          && X * Y * ROWS * COLUMNS <= 16384
          && (Y * ROWS + PAD + X * COLUMNS) * DEPTH * 4 <= 49152
          && ceil_div(rows, Y * ROWS) <= 65535
        block: X, Y
        grid: ceil_div(columns, X * COLUMNS), ceil_div(rows, Y * ROWS)
