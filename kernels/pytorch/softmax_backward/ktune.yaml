# The backward passes of softmax and log-softmax over the last dimension. In a pattern, `?` stands
# for a pointer's star. The two matrices that are read have the type OUT, and the result has T.
import: ../sum/sums.yaml
define:
  SOFTMAXES:
    - {OP: softmax, LOG: false, EPILOGUE: SoftMaxBackwardEpilogue}
    - {OP: log_softmax, LOG: true, EPILOGUE: LogSoftMaxBackwardEpilogue}
  MATRICES: $C?, $OUT_C const?, $OUT_C const?
  WARP_PARAMETERS: $MATRICES, int, int, int, bool const?
  WIDTH: (16 / sizeof($OUT_T))
  IS_RAGGED: (n % $WIDTH != 0)
  IS_SUPPORTED(rows): $rows * n >= $LEAST && n <= 1 << 18 && aligned(out | gradient | output, 16)
  RULE:
    name: ${OP}_backward-$T-$OUT_T
    write_only: [out]
    tolerance: {out: $ROW_TOLERANCE}
    deterministic: false
    search: exhaustive
  VARIANT:
    name: held
    source: backward.cu
    kernel: softmax_gradient<row<$OUT_T, LANES, ROWS, CLUSTER, PACKS, RAGGED, false>, $T, $LOG>
    params: {<<: $TEAM, PACKS: [2, 3, 4, 6, 8], RAGGED: [false, true]}
    # The longer the row, the more packs a thread holds.
    when: >-
      $HOLDS_ROW($WIDTH) && RAGGED == $IS_RAGGED && $IS_TEAM
      && if(PACKS >= 6, LANES >= 256, CLUSTER == 1 && LANES <= if(PACKS == 2, 32, 256))
    block: LANES, ROWS
    cluster: CLUSTER
    shared: 0

kernels:
  - <<: $RULE
    for: [$TYPE_PAIRS, $SOFTMAXES]
    match:
      - cunn_SoftMaxBackward<?, $C, float, $OUT_C, *::$EPILOGUE>($MATRICES, long)
      - cunn_SoftMaxBackwardSmem<?, $C, float, $OUT_C, *::$EPILOGUE>($MATRICES, long)
    args: >-
      $T out[grid.x * n], const $OUT_T output[grid.x * n], const $OUT_T gradient[grid.x * n], long n
    when: grid.y * grid.z == 1 && $IS_SUPPORTED(grid.x)
    key: [$ROOM_KEY, $IS_RAGGED, grid.x >= 512]
    variants:
      - <<: $VARIANT
        pass: [out, gradient, output, grid.x, n]
        grid: ceil_div(grid.x, ROWS) * CLUSTER

  # `false` says that there is no mask. From PyTorch 2.12 the size of a warp follows. In f32,
  # this kernel is as fast as a copy.
  - <<: $RULE
    for: [$NARROW_TYPES, $SOFTMAXES]
    match:
      - softmax_warp_backward<$OUT_C, $C, float, *, $LOG, false>($WARP_PARAMETERS)
      - softmax_warp_backward<$OUT_C, $C, float, *, $LOG, false, 32>($WARP_PARAMETERS)
    args: >-
      $T out[rows * n], const $OUT_T gradient[rows * n], const $OUT_T output[rows * n], int rows,
      int stride, int n
    when: stride == n && $IS_SUPPORTED(rows)
    key: [$ROOM_KEY, $IS_RAGGED, rows * n >= $LARGE]
    variants:
      - <<: $VARIANT
        pass: [out, gradient, output, rows, n]
        grid: ceil_div(rows, ROWS) * CLUSTER
