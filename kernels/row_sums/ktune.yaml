# A block for each row, against several rows to a block and several blocks to a row.
kernels:
  - match: row_sums
    args: float sums[rows], const float in[rows * columns], int rows, int columns
    when: grid.x >= rows && rows > 0 && columns > 0 && columns <= 1 << 30
    key: bucket(rows), bucket(columns)
    write_only: [sums]
    # Terms of about 1 may cancel. atol is above the rounding of millions, and well below one term.
    tolerance: {rtol: 1e-5, atol: 2e-2}
    deterministic: false
    search: exhaustive
    variants:
      - name: store
        source: store.cu
        kernel: row_sums_store<LANES, WIDTH>
        params:
          LANES: [4, 8, 16, 32, 64, 128, 256, 512, 1024]
          BLOCK: [128, 256, 1024]
          WIDTH: [1, 4]
        # A thread takes from 4 to 256 columns, as far as the list of LANES allows.
        when: >-
          WIDTH == if(columns % 4 == 0 && aligned(in, 16), 4, 1) && LANES <= BLOCK
          && LANES <= max(next_pow2(columns) / 4, 4) && LANES >= min(next_pow2(columns) / 256, 1024)
        block: LANES, BLOCK / LANES
        grid: ceil_div(rows, BLOCK / LANES)

      # In these two, the rows are cut into pieces enough for PER_SM blocks on each multiprocessor.
      - name: split
        source: split.cu
        kernel: row_sums_split<BLOCK, WIDTH>
        params: {BLOCK: [256, 512], PER_SM: [2, 4, 8, 16], WIDTH: [1, 4]}
        when: >-
          WIDTH == if(columns % 4 == 0 && aligned(in, 16), 4, 1)
          && 2 * next_pow2(rows) <= device.sms * PER_SM
        zero_before_launch: [sums]
        block: BLOCK
        grid: &pieces rows, min(device.sms * PER_SM / rows, ceil_div(columns, BLOCK * WIDTH))
      - name: cooperative
        source: cooperative.cu
        kernel: row_sums_cooperative<BLOCK, PER_SM, WIDTH>
        params: {BLOCK: [256, 512], PER_SM: [2, 4], WIDTH: [1, 4]}
        # The whole grid must be resident, and only some multiprocessors hold over 1024 threads.
        when: >-
          WIDTH == if(columns % 4 == 0 && aligned(in, 16), 4, 1)
          && next_pow2(rows) <= device.sms * PER_SM
          && BLOCK * PER_SM <= if(device.cc == 80 || device.cc == 90 || device.cc == 100,
                                  2048, 1024)
        cooperative: true
        block: BLOCK
        grid: *pieces
