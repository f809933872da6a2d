# Three passes over each row, against one that holds it in registers.
kernels:
  - match: softmax
    args: float out[rows * columns], const float in[rows * columns], int rows, int columns
    when: grid.x >= rows && rows > 0 && columns > 0
    key: bucket(rows), bucket(columns)
    write_only: [out]
    # Probabilities can be tiny, so atol excuses only those near underflow.
    tolerance: {rtol: 1e-5, atol: 1e-30}
    # The row's length ties LANES to ITEMS, so changing one param at a time leads nowhere.
    search: exhaustive
    variants:
      - name: looped
        params: {BLOCK: [64, 128, 256, 512, 1024]}
        when: BLOCK != block.x && BLOCK <= next_pow2(columns) && BLOCK * 256 >= min(columns, 65536)
        block: BLOCK
        grid: rows
      - name: persistent
        source: persistent.cu
        kernel: softmax_persistent<LANES, ROWS, ITEMS, WIDTH>
        params:
          LANES: [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
          ROWS: [1, 2, 4, 8, 16, 32, 64, 128]
          ITEMS: [4, 8, 16, 32, 64]
          WIDTH: [1, 4]
        # The row just fits, accesses are as wide as they can be, and the block is of a useful size
        # with its rows in half of the register file.
        when: >-
          LANES * ITEMS == max(next_pow2(columns), 8)
          && WIDTH == if(columns % 4 == 0 && aligned(in, 16) && aligned(out, 16), 4, 1)
          && LANES * ROWS >= 128 && LANES * ROWS <= max(LANES, 512)
          && LANES * ROWS * ITEMS <= 32768
        block: LANES, ROWS
        grid: ceil_div(rows, ROWS)
