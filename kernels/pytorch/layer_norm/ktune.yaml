# ATen's forward layer norm and RMS norm, as PyTorch 2.11 declares them.
kernels:
  # For RMS norm, ATen passes neither a bias nor room for the means.
  - name: $OP-$T
    for: &norms
      - <<: [&f32 {C: float, T: float, W: 4, RTOL: 1e-5,
                   STEP: &step "max(next_pow2(n) / if(n > 32768, 8, 4), 32)"},
             &layer {OP: layer_norm, RMS: false}]
      - <<: [&f16 {C: "c10::Half", T: half, W: 8, RTOL: 0.00098, STEP: *step}, *layer]
      - <<: [&bf16 {C: "c10::BFloat16", T: nv_bfloat16, W: 8, RTOL: 0.0079, STEP: *step}, *layer]
      - <<: [*f32, &rms {OP: rms_norm, RMS: true}]
      - <<: [*f16, *rms]
      - <<: [*bf16, *rms]
    match: >-
      vectorized_layer_norm_kernel<$C, float, $RMS>(int, float, $C const?, $C const?, $C const?,
      float?, float?, $C?)
    args: >-
      int n, float eps, const $T in[grid.x * n], const $T weight[n], const $T bias[n],
      float mean[grid.x], float rstd[grid.x], $T out[grid.x * n]
    when: &norm-rows grid.y * grid.z == 1 && grid.x * n >= 16384 && n <= 1 << 30 && !($RMS && bias)
    key: [next_pow2(n), "ceil_div(n, $STEP)", n % $W == 0,
          "(grid.x >= 32) + (grid.x >= 512) + (grid.x >= 8192)"]
    write_only: [out, mean, rstd]
    # Results near zero come from a subtraction, so their error is that of the row's typical values.
    tolerance:
      out: &norm-tolerance {rtol: $RTOL, atol: 1e-5}
      mean: &mean-tolerance {rtol: 1e-5, atol: 1e-5}
      rstd: &rstd-tolerance {rtol: 1e-5}
    deterministic: false
    search: exhaustive
    variants:
      - name: held
        source: norm.cu
        kernel: norm_rows<row<$T, LANES, ROWS, CLUSTER, PACKS, RAGGED, false>, $RMS>
        pass: &norm-arguments [out, in, weight, bias, mean, rstd, eps, grid.x, n]
        params:
          - &short {LANES: [2, 4, 8, 16, 32], ROWS: [4, 8, 16, 32, 64], CLUSTER: 1,
                    PACKS: [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16], RAGGED: [false, true]}
          - {<<: *short, LANES: [64, 128, 256, 512, 1024], ROWS: 1, CLUSTER: [1, 2, 4, 8, 16]}
          - {<<: *short, LANES: [256, 512, 1024], ROWS: 1, CLUSTER: [3, 5, 6, 7, 10, 12, 14],
             PACKS: [4, 8]}
        block: LANES, ROWS
        cluster: CLUSTER
        grid: ceil_div(grid.x, ROWS) * CLUSTER
        when: >-
          LANES * CLUSTER * PACKS * $W == ceil_div(n, $STEP) * $STEP
          && RAGGED != (n % $W == 0 && aligned(in | out | weight | bias, 16))
          && (ROWS == 1 || LANES * ROWS == 128) && LANES * PACKS <= 8192
          && (CLUSTER == 1 || device.cc >= 90 && LANES >= 128 && PACKS >= 4 && n >= 2048 * $W)
      - name: streamed
        source: norm.cu
        kernel: norm_rows<row<$T, LANES, 1, CLUSTER, PACKS, RAGGED, true>, $RMS>
        pass: *norm-arguments
        params:
          - &streams {LANES: [512, 1024], CLUSTER: 1, PACKS: 4, RAGGED: [false, true]}
          - {<<: *streams, LANES: 256, CLUSTER: 8}
        block: LANES
        cluster: CLUSTER
        grid: grid.x * CLUSTER
        when: >-
          next_pow2(n) > LANES * CLUSTER * PACKS * $W && (CLUSTER == 1 || device.cc >= 90)
          && RAGGED != (n % $W == 0 && aligned(in | out | weight | bias, 16))

  # Where a row is not a multiple of four elements or not aligned, ATen uses these two.
  - name: $OP-$T-statistics
    for: *norms
    match: RowwiseMomentsCUDAKernel<$C, float, $RMS>(long, float, $C const?, float?, float?)
    args: long n, float eps, const $T in[grid.x * n], float mean[grid.x], float rstd[grid.x]
    when: grid.y * grid.z == 1 && grid.x * n >= 16384 && n <= 1 << 30
    key: &coarse-shape [next_pow2(n), "(grid.x >= 32) + (grid.x >= 512)"]
    write_only: [mean, rstd]
    tolerance: {mean: *mean-tolerance, rstd: *rstd-tolerance}
    deterministic: false
    search: exhaustive
    variants:
      - name: streamed
        source: norm.cu
        kernel: norm_statistics<row<$T, LANES, ROWS, CLUSTER, PACKS, true, true>, $RMS>
        pass: [in, mean, rstd, eps, grid.x, n]
        <<: &any-length
          params:
            - &one-pass {LANES: [4, 8, 16, 32], ROWS: [4, 8, 16, 32], CLUSTER: 1, PACKS: [2, 4]}
            - {<<: *one-pass, LANES: [64, 128, 256, 512], ROWS: 1}
            - {<<: *one-pass, LANES: 256, ROWS: 1, CLUSTER: [2, 4, 8]}
          # From one to 32 steps along the row, as far as the lists allow.
          when: >-
            (ROWS == 1 || LANES * ROWS == 128) && (CLUSTER == 1 || device.cc >= 90)
            && LANES * CLUSTER * PACKS <= max(next_pow2(n) / $W, 8)
            && LANES * CLUSTER * PACKS >= min(next_pow2(n) / $W / 32, 1024)
          block: LANES, ROWS
          cluster: CLUSTER
          grid: ceil_div(grid.x, ROWS) * CLUSTER

  - name: $OP-$T-apply
    for: *norms
    match: >-
      LayerNormForwardCUDAKernel<$C, float, $RMS>(long, $C const?, float const?, float const?,
      $C const?, $C const?, $C?)
    args: >-
      long n, const $T in[grid.x * n], const float mean[grid.x], const float rstd[grid.x],
      const $T weight[n], const $T bias[n], $T out[grid.x * n]
    when: *norm-rows
    key: *coarse-shape
    write_only: [out]
    tolerance: {out: *norm-tolerance}
    deterministic: false
    search: exhaustive
    variants:
      - name: streamed
        source: norm.cu
        kernel: norm_apply<row<$T, LANES, ROWS, CLUSTER, PACKS, true, true>, $RMS>
        pass: [out, in, weight, bias, mean, rstd, grid.x, n]
        <<: *any-length

  # Doubles and group norm stay ATen's. Any other kernel of these names is from a version that this
  # policy does not know.
  - name: left to ATen
    match:
      - vectorized_layer_norm_kernel<double, *>
      - RowwiseMomentsCUDAKernel<double*>
      - LayerNormForwardCUDAKernel<double, *>
      - RowwiseMomentsCUDAKernel<float>
      - RowwiseMomentsCUDAKernel<c10::Half>
      - RowwiseMomentsCUDAKernel<c10::BFloat16>
    resembles: [vectorized_layer_norm_kernel, RowwiseMomentsCUDAKernel, LayerNormForwardCUDAKernel]
    variants: []
