# ATen's forward softmax and log-softmax over the last dimension, as PyTorch
# 2.11 declares them. Each pattern spells out the whole signature; `?` stands for a pointer's star,
# which would be a wildcard. Launches of under 16,384 elements are left alone: they gain too little.
#
# In `for`, C is ATen's name for a type, T is CUDA's, and W is how many make 16 bytes. For the 16-bit
# formats RTOL is one step. Probabilities are tiny, so softmax's ATOL excuses only underflow.
# Lengths share a winner up to the next multiple of STEP.
kernels:
  - name: $OP-$T
    for: &softmaxes
      - <<: [&f32 {C: float, T: float, W: 4, RTOL: 1e-5,
                   STEP: &step "max(next_pow2(n) / if(n > 32768, 8, 4), 32)"},
             &softmax {OP: softmax, LOG: false, EPILOGUE: SoftMaxForwardEpilogue, ATOL: 1e-37}]
      - <<: [&f16 {C: "c10::Half", T: half, W: 8, RTOL: 0.00098, STEP: *step}, *softmax]
        ATOL: 6e-8
      - <<: [&bf16 {C: "c10::BFloat16", T: nv_bfloat16, W: 8, RTOL: 0.0079, STEP: *step}, *softmax]
      - <<: [*f32, &log {OP: log_softmax, LOG: true, EPILOGUE: LogSoftMaxForwardEpilogue, ATOL: 2e-6}]
      - <<: [*f16, *log]
      - <<: [*bf16, *log]
    match: >-
      cunn_SoftMaxForward<$W, $C, float, $C, *::$EPILOGUE>($C?, $C const?, int)
    args: $T out[grid.x * n], const $T in[grid.x * n], int n
    when: &rows-in-grid grid.y * grid.z == 1 && grid.x * n >= 16384 && n <= 1 << 30
    key: &shape [&octave next_pow2(n), &steps "ceil_div(n, $STEP)",
                 &whole-packs n % $W == 0, &row-class "(grid.x >= 32) + (grid.x >= 512)"]
    write_only: [out]
    tolerance: &softmax-tolerance {rtol: $RTOL, atol: $ATOL}
    deterministic: false
    search: exhaustive
    variants: &softmax-variants
      - &softmax-held
        name: held
        source: softmax.cu
        kernel: softmax_rows<row<$T, LANES, ROWS, CLUSTER, PACKS, RAGGED, false>, $LOG>
        pass: &softmax-arguments [out, in, grid.x, n]
        <<: &held
          params:
            - &short {LANES: [2, 4, 8, 16, 32], ROWS: [4, 8, 16, 32, 64], CLUSTER: 1,
                      PACKS: [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16], RAGGED: [false, true]}
            - {<<: *short, LANES: [64, 128, 256, 512, 1024], ROWS: 1, CLUSTER: [1, 2, 4, 8, 16]}
            - {<<: *short, LANES: [256, 512, 1024], ROWS: 1, CLUSTER: [3, 5, 6, 7, 10, 12, 14],
               PACKS: [4, 8]}
          # The team holds just the key's longest row, in at most half of the register file.
          when: >-
            LANES * CLUSTER * PACKS * $W == ceil_div(n, $STEP) * $STEP
            && RAGGED != (n % $W == 0 && aligned(in | out, 16))
            && (ROWS == 1 || LANES * ROWS == 128) && LANES * PACKS <= 8192
            && (CLUSTER == 1 || device.cc >= 90 && LANES >= 128 && PACKS >= 4 && n >= 2048 * $W)
          block: LANES, ROWS
          cluster: CLUSTER
          grid: ceil_div(grid.x, ROWS) * CLUSTER
      - name: streamed
        source: softmax.cu
        kernel: softmax_rows<row<$T, LANES, 1, CLUSTER, PACKS, RAGGED, true>, $LOG>
        pass: *softmax-arguments
        <<: &streamed
          params:
            - &streams {LANES: [512, 1024], CLUSTER: 1, PACKS: 4, RAGGED: [false, true]}
            - {<<: *streams, LANES: 256, CLUSTER: 8}
          when: >-
            next_pow2(n) > LANES * CLUSTER * PACKS * $W && (CLUSTER == 1 || device.cc >= 90)
            && RAGGED != (n % $W == 0 && aligned(in | out, 16))
          block: LANES
          cluster: CLUSTER
          grid: grid.x * CLUSTER

  - name: $OP-$T
    for: *softmaxes
    match:
      - cunn_SoftMaxForwardReg<$C, float, $C, *::$EPILOGUE, long, ?>($C?, $C const?, long)
      - cunn_SoftMaxForwardSmem<$W, $C, float, $C, *::$EPILOGUE, long>($C?, $C const?, long)
    args: $T out[grid.x * n], const $T in[grid.x * n], long n
    when: *rows-in-grid
    key: *shape
    write_only: [out]
    tolerance: *softmax-tolerance
    deterministic: false
    search: exhaustive
    variants: *softmax-variants

  # The last template argument says that there is no mask, so the last three parameters are unused.
  - name: $OP-$T
    for: *softmaxes
    match:
      - softmax_warp_forward<$C, $C, float, ?, $LOG, false>($C?, $C const?, int, int, int, bool const?, int, bool)
      - softmax_warp_forward<$C, $C, float, 1?, $LOG, false>($C?, $C const?, int, int, int, bool const?, int, bool)
    args: $T out[rows * n], const $T in[rows * n], int rows, int stride, int n
    when: stride == n && rows > 0 && rows * n >= 16384
    key: [*octave, *steps, *whole-packs, "(rows >= 512) + (rows >= 8192)"]
    write_only: [out]
    tolerance: *softmax-tolerance
    deterministic: false
    search: exhaustive
    variants:
      - <<: *softmax-held
        pass: [out, in, rows, n]
        grid: ceil_div(rows, ROWS) * CLUSTER

  # Doubles, masks and mixed types stay ATen's. Any other kernel of these names is from a version
  # that this policy does not know.
  - name: left to ATen
    match:
      - softmax_warp_forward<double, *>
      - cunn_SoftMaxForward*(double?, *)
      - softmax_warp_forward<*, true>
      - softmax_warp_forward<c10::*, float, float, *>
      - cunn_SoftMaxForward*(float?, c10::* const?, *)
    resembles: [softmax_warp_forward, cunn_SoftMaxForward*]
    variants: []
