# One element a thread, against blocks that walk XBLOCK elements in pipelined steps of R0_BLOCK.
# The arithmetic is the original's, so there is no tolerance. WIDEST elements make 16 bytes.
kernels:
  - for: &types [{T: float, WIDEST: 4}, {T: unsigned char, WIDEST: 16}]
    match: vector_add<$T>
    args: $T out[count], const $T a[count], const $T b[count], long long count
    when: threads.x >= count
    key: bucket(count)
    write_only: [out]
    search: exhaustive
    variants:
      - name: pipelined
        source: vector.cu
        kernel: vector_add_pipelined<$T, XBLOCK, R0_BLOCK, WIDTH>
        params:
          XBLOCK: [512, 1024, 2048, 3072, 4096, 8192, 16384]
          R0_BLOCK: [128, 256, 512, 1024, 2048, 4096, 8192]
          WIDTH: [1, $WIDEST]
        when: >-
          XBLOCK % R0_BLOCK == 0 && XBLOCK / R0_BLOCK <= 8
          && WIDTH == if(aligned(out, 16) && aligned(a, 16) && aligned(b, 16), $WIDEST, 1)
          && R0_BLOCK / WIDTH >= 128 && R0_BLOCK / WIDTH <= 512
        block: R0_BLOCK / WIDTH
        grid: ceil_div(count, XBLOCK)

  - for: *types
    match: broadcast_add<$T>
    args: >-
      $T out[rows * columns], const $T in[rows * columns], const $T row_terms[rows],
      const $T column_terms[columns], int rows, int columns
    when: threads.x >= columns && threads.y >= rows && max(rows, columns) <= 1 << 30
    key: bucket(rows), bucket(columns), rows > columns
    write_only: [out]
    search: exhaustive
    # The loop is on the larger dimension. Every block has 256 threads.
    variants:
      - name: down
        source: broadcast.cu
        kernel: broadcast_add_pipelined<$T, down, XBLOCK, R0_BLOCK, WIDTH>
        params:
          XBLOCK: [8, 16, 32, 64, 128]
          R0_BLOCK: [2, 4, 8, 16, 32]
          WIDTH: [1, $WIDEST]
        when: >-
          rows > columns && XBLOCK % R0_BLOCK == 0 && XBLOCK / R0_BLOCK <= 8
          && WIDTH == if(columns % $WIDEST == 0 && aligned(out, 16) && aligned(in, 16)
                         && aligned(column_terms, 16), $WIDEST, 1)
          && ceil_div(columns, 256 / R0_BLOCK * WIDTH) <= 65535
        block: 256 / R0_BLOCK, R0_BLOCK
        grid: ceil_div(rows, XBLOCK), ceil_div(columns, 256 / R0_BLOCK * WIDTH)
      - name: across
        source: broadcast.cu
        kernel: broadcast_add_pipelined<$T, across, XBLOCK, R0_BLOCK, WIDTH>
        params:
          XBLOCK: [256, 512, 1024, 2048, 4096, 8192]
          R0_BLOCK: [32, 64, 128, 256, 512, 1024, 2048, 4096]
          WIDTH: [1, $WIDEST]
        when: >-
          rows <= columns && XBLOCK % R0_BLOCK == 0 && XBLOCK / R0_BLOCK <= 8
          && WIDTH == if(columns % $WIDEST == 0 && aligned(out, 16) && aligned(in, 16)
                         && aligned(column_terms, 16), $WIDEST, 1)
          && R0_BLOCK / WIDTH >= 32 && R0_BLOCK / WIDTH <= 256
          && ceil_div(rows, 256 * WIDTH / R0_BLOCK) <= 65535
        block: R0_BLOCK / WIDTH, 256 * WIDTH / R0_BLOCK
        grid: ceil_div(columns, XBLOCK), ceil_div(rows, 256 * WIDTH / R0_BLOCK)
