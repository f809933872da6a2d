# Three passes over each row, against one that holds it in registers.
kernels:
  - match: softmax
    args: float out[rows * columns], const float in[rows * columns], int rows, int columns
    when: grid.x >= rows && rows > 0 && columns > 0 && columns <= 1 << 30
    key: bucket(rows), bucket(columns)
    write_only: [out]
    # Probabilities can be tiny, so atol excuses only those near underflow.
    tolerance: {rtol: 1e-5, atol: 1e-30}
    deterministic: false
    # The row's length ties LANES to PACKS, so changing one param at a time leads nowhere.
    search: exhaustive
    variants:
      - name: looped
        params: {BLOCK: [64, 128, 256, 512, 1024]}
        when: BLOCK != block.x && BLOCK <= next_pow2(columns) && BLOCK * 256 >= min(columns, 65536)
        block: BLOCK
        grid: rows
      - name: persistent
        source: persistent.cu
        kernel: softmax_rows<row<float, LANES, ROWS, CLUSTER, PACKS, RAGGED, false>, false>
        params:
          - &short {LANES: [2, 4, 8, 16, 32], ROWS: [4, 8, 16, 32, 64, 128], CLUSTER: 1,
                    PACKS: [1, 2, 4, 8, 16], RAGGED: [false, true]}
          - {<<: *short, LANES: [64, 128, 256, 512, 1024], ROWS: 1, CLUSTER: [1, 2, 4, 8]}
        # The row just fits, in a block of a useful size and at most half of the register file.
        when: >-
          LANES * CLUSTER * PACKS * 4 == max(next_pow2(columns), 8)
          && RAGGED != (columns % 4 == 0 && aligned(in, 16) && aligned(out, 16))
          && (ROWS == 1 || LANES * ROWS == 128 || LANES * ROWS == 256) && LANES * PACKS <= 8192
          && (CLUSTER == 1 || device.cc >= 90 && columns > 8192 && PACKS >= 4)
        block: LANES, ROWS
        cluster: CLUSTER
        grid: ceil_div(rows, ROWS) * CLUSTER
