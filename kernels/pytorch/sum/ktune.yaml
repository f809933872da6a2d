# Sums and means over any dimensions. ATen's one parameter has this layout in PyTorch 2.5 to 2.16.
import: sums.yaml
define:
  OPERATIONS:
    - {OP: sum, MEAN: false, FUNCTOR: "sum_functor<$C, float, $OUT_C>::*"}
    - {OP: mean, MEAN: true, FUNCTOR: "MeanOps<$C, float, float, $OUT_C>"}

  # Dimensions come innermost first, and strides are in bytes. Where ATen splits a sum among
  # blocks, they meet in `staging`, and count themselves in `semaphores`.
  DIMENSIONS(operands): >-
    struct { int count; struct { unsigned size, multiplier, shift; } dividers[25];
             unsigned strides[25][$operands]; }
  ARGS: >-
    struct { float factor, identity; int accumulator_bytes, terms, outputs, steps[3],
             lanes_split_terms, more_config[8], outputs_in_load;
             $DIMENSIONS(1) summed; $DIMENSIONS(2) kept;
             const $T *in; $OUT_T *out; uint64_t second_out, carried; float *staging;
             int *semaphores; long first_index; bool continues, is_final; int results; } p
  IN_BYTES: >-
    (sizeof($T) + extent(p.summed.count, p.summed.dividers[*].size, p.summed.strides[*][0])
     + extent(p.kept.count, p.kept.dividers[*].size, p.kept.strides[*][1]))
  STAGED_SUMS: (grid.x * if(p.lanes_split_terms, 1, block.x * p.outputs_in_load))

  # ATen cuts a tensor of over 2 GiB into launches. Those that carry sums on stay ATen's.
  IS_WHOLE: "!p.continues && p.is_final && p.results == 1"
  IS_DENSE(i): >-
    (p.kept.count <= $i || p.kept.strides[$i][0]
     == sizeof($OUT_T) * product($i, p.kept.dividers[*].size))
  IS_APART: (p.in + $IN_BYTES <= p.out || p.out + p.outputs * sizeof($OUT_T) <= p.in)
  IS_SUPPORTED: >-
    p.terms * p.outputs >= $LEAST && $IS_WHOLE && p.summed.count >= 1 && p.summed.count <= 2
    && p.kept.count <= 4 && $IS_DENSE(0) && $IS_DENSE(1) && $IS_DENSE(2) && $IS_DENSE(3)
    && aligned(p.staging, 32) && $IS_APART

  # A load is as wide as the address and these bits allow, up to 16 bytes.
  KEPT_STRIDE(i): if(p.kept.count > $i, p.kept.strides[$i][1], 0)
  OUTER_BITS: >-
    if(p.summed.count > 1, p.summed.strides[1][0], 0)
    | $KEPT_STRIDE(1) | $KEPT_STRIDE(2) | $KEPT_STRIDE(3)
  ROW_BITS: (p.summed.dividers[0].size * sizeof($T) | $KEPT_STRIDE(0) | $OUTER_BITS)
  COLUMN_BITS: (p.kept.dividers[0].size * sizeof($T) | p.summed.strides[0][0] | $OUTER_BITS)
  IS_WIDEST(bits): (p.in | $bits | 16) % (2 * WIDTH * sizeof($T)) == WIDTH * sizeof($T)
  WIDTH_KEY(bits): bucket($bits % 16 + 16)

  # A block takes STRIP columns, or a few less so that all blocks have as many. ATen's own strips
  # are no wider, so there is a semaphore for each.
  STAGED_STRIP: min(32 * WIDTH, 128)
  COLUMN_RANKS: min(next_pow2(ceil_div(p.terms, 8)), 16, 2 * WIDTH * sizeof($T))
  STRIPS: ceil_div(p.outputs, if(p.staging, $STAGED_STRIP, WIDTH * 256 / $COLUMN_RANKS))
  COLUMN_SLOTS: ceil_div(p.outputs / WIDTH, $STRIPS)
  # Each thread of a row makes about one round of loads: 8 wide ones, or 16 narrow ones.
  ROW_RANKS: >-
    min(max(next_pow2(ceil_div(p.terms, WIDTH * if(WIDTH * sizeof($T) < 8, 16, 8))), 4), 256)

  # Either all blocks run at once, or there are so many that the last ones hardly matter.
  SPLITS(strips, loads, resident): >-
    if(p.staging, min(grid.y, ceil_div($loads, 8), if($strips <= 4 * device.sms,
       $resident * device.sms / $strips, ceil_div(32 * device.sms, $strips))), 1)
  # With wide loads two blocks keep a multiprocessor busy, and more only leave more to combine.
  COLUMN_RESIDENT: if(WIDTH == $W && p.outputs <= 64 * device.sms, 2, 4)

  VARIANT:
    name: blocks
    source: sum.cu
    params: {WIDTH: [1, 2, 4, 8]}
    pass: [p.out, p.in, p.summed, p.kept, p.terms, p.outputs, p.factor, p.staging, p.semaphores]
    shared: 0
  RULE:
    for: [$TYPE_PAIRS, $OPERATIONS]
    match: reduce_kernel<*::ReduceOp<$C, *::$FUNCTOR, unsigned int, $OUT_C, *>
    args: $ARGS
    sizes:
      p.in: $IN_BYTES / sizeof($T)
      p.out: p.outputs
      p.staging: $STAGED_SUMS * grid.y
      p.semaphores: grid.x
    write_only: [p.out]
    ignore: [p.staging, p.semaphores]
    tolerance: {p.out: $SUM_TOLERANCE}
    # A gradient may be zero but for rounding, as that of a bias before a norm is.
    reference:
      source: exact.cu
      kernel: exact_sum<$T, $OUT_T, $MEAN>
      pass: [p.out, p.in, p.summed, p.kept, p.terms, p.factor]
      when: p.terms <= 1 << 28 && p.outputs <= 1 << 26
      block: min(ceil_div(p.terms, 64), 1024)
      grid: p.outputs
      shared: 0
    deterministic: false
    search: exhaustive

kernels:
  # Neighbouring elements are terms of one sum. ATen is the faster for long rows that are ragged.
  - name: $OP-rows-$T-$OUT_T
    <<: $RULE
    when: >-
      $IS_SUPPORTED && p.summed.strides[0][0] == sizeof($T)
      && (p.summed.count > 1 || p.terms < 128 || aligned(p.in | $ROW_BITS, 16))
    key: [$WIDTH_KEY($ROW_BITS), p.summed.count, p.terms >= 128, p.terms * p.outputs >= $LARGE]
    variants:
      - <<: $VARIANT
        kernel: sum<$T, $OUT_T, $MEAN, true, WIDTH>
        when: $IS_WIDEST($ROW_BITS) && (!p.staging || p.outputs <= grid.x)
        block: $ROW_RANKS, 256 / $ROW_RANKS
        grid:
          - ceil_div(p.outputs, 256 / $ROW_RANKS)
          - $SPLITS(p.outputs, ceil_div(p.terms, 256 * WIDTH), 4)

  # Neighbouring elements are terms of neighbouring sums.
  - name: $OP-columns-$T-$OUT_T
    <<: $RULE
    when: >-
      $IS_SUPPORTED && p.kept.count >= 1 && p.kept.strides[0][1] == sizeof($T) && aligned(p.out, 32)
    key: [$WIDTH_KEY($COLUMN_BITS), p.terms >= 256, p.terms * p.outputs >= $LARGE]
    variants:
      - <<: $VARIANT
        kernel: sum<$T, $OUT_T, $MEAN, false, WIDTH>
        when: >-
          $IS_WIDEST($COLUMN_BITS) && (!p.staging || $STRIPS <= grid.x && p.outputs <= $STAGED_SUMS)
        block: $COLUMN_SLOTS, 256 / $COLUMN_SLOTS
        grid:
          - $STRIPS
          - $SPLITS(ceil_div(p.outputs, $STAGED_STRIP), ceil_div(p.terms, 256 / $COLUMN_SLOTS),
                    $COLUMN_RESIDENT)
