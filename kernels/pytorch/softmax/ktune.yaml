# ATen's forward softmax and log-softmax over the last dimension. Each pattern spells out the whole
# signature; `?` stands for a pointer's star, which would be a wildcard.
import: ../row_variants.yaml
define:
  # Probabilities are tiny, so softmax's ATOL excuses only underflow.
  SOFTMAX: {OP: softmax, LOG: false, EPILOGUE: SoftMaxForwardEpilogue, ATOL: 1e-37}
  LOG_SOFTMAX: {OP: log_softmax, LOG: true, EPILOGUE: LogSoftMaxForwardEpilogue, ATOL: 2e-6}
  SOFTMAXES:
    - <<: [$F32, $SOFTMAX]
    - {<<: [$F16, $SOFTMAX], ATOL: 6e-8}
    - <<: [$BF16, $SOFTMAX]
    - <<: [$F32, $LOG_SOFTMAX]
    - <<: [$F16, $LOG_SOFTMAX]
    - <<: [$BF16, $LOG_SOFTMAX]
  POINTERS: in | out
  CALL: {source: softmax.cu, pass: [out, in, $ROW_COUNT, n]}
  HELD_SOFTMAX: {<<: [$HELD, $CALL], kernel: "softmax_rows<$HELD_ROW, $LOG>"}
  STREAMED_SOFTMAX: {<<: [$STREAMED, $CALL], kernel: "softmax_rows<$STREAMED_ROW, $LOG>"}
  SOFTMAX_RULE:
    name: $OP-$T
    write_only: [out]
    tolerance: {rtol: $RTOL, atol: $ATOL}
    deterministic: false
    search: exhaustive
  BLOCK_RULE:
    <<: $SOFTMAX_RULE
    for: [$SOFTMAXES, [{ROW_COUNT: grid.x, STEP: $FINE_STEP}]]
    when: $BLOCK_FOR_EACH_ROW
    key: [$LENGTH_KEY, (grid.x >= 32) + (grid.x >= 512)]
    variants: [$HELD_SOFTMAX, $STREAMED_SOFTMAX]
  WARP_PARAMETERS: $C?, $C const?, int, int, int, bool const?, int, bool

kernels:
  - <<: $BLOCK_RULE
    match: >-
      cunn_SoftMaxForward<$W, $C, float, $C, *::$EPILOGUE>($C?, $C const?, int)
    args: $T out[grid.x * n], const $T in[grid.x * n], int n

  - <<: $BLOCK_RULE
    match:
      - cunn_SoftMaxForwardReg<$C, float, $C, *::$EPILOGUE, long, ?>($C?, $C const?, long)
      - cunn_SoftMaxForwardSmem<$W, $C, float, $C, *::$EPILOGUE, long>($C?, $C const?, long)
    args: $T out[grid.x * n], const $T in[grid.x * n], long n

  # `false` says that there is no mask, so the last three parameters are unused. From PyTorch 2.12,
  # the size of a warp follows it. These rows are attention's, whose length may change with each
  # batch, so the keys are few. ATen is as fast on a small launch of them.
  - <<: $SOFTMAX_RULE
    for: [$SOFTMAXES, [{ROW_COUNT: rows, STEP: "max(next_pow2(n), 32)"}]]
    match:
      - softmax_warp_forward<$C, $C, float, ?, $LOG, false>($WARP_PARAMETERS)
      - softmax_warp_forward<$C, $C, float, 1?, $LOG, false>($WARP_PARAMETERS)
      - softmax_warp_forward<$C, $C, float, ?, $LOG, false, 32>($WARP_PARAMETERS)
      - softmax_warp_forward<$C, $C, float, 1?, $LOG, false, 32>($WARP_PARAMETERS)
    args: $T out[rows * n], const $T in[rows * n], int rows, int stride, int n
    when: stride == n && $WORTH_TUNING && rows * n >= 1 << 18
    key: [$LENGTH_KEY, rows >= 8192]
    variants: [$HELD_SOFTMAX]

  # Doubles, masks and mixed types stay ATen's. Any other kernel of these names is from a version
  # that this policy does not know.
  - name: left to ATen
    match:
      - softmax_warp_forward<double, *>
      - cunn_SoftMaxForward*(double?, *)
      - softmax_warp_forward<*, true>
      - softmax_warp_forward<*, true, 32>
      - softmax_warp_forward<c10::*, float, float, *>
      - cunn_SoftMaxForward*(float?, c10::* const?, *)
    resembles: [softmax_warp_forward, cunn_SoftMaxForward*]
    variants: []
