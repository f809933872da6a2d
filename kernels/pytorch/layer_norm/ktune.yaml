# ATen's forward layer norm and RMS norm. Each pattern spells out the whole signature; `?` stands for
# a pointer's star, which would be a wildcard.
import: ../row_variants.yaml
define:
  # FLAG ends the kernels' template arguments. It came with RMS norm, in PyTorch 2.9.
  LAYER_NORM_BEFORE_2_9: {OP: layer_norm, RMS: false, FLAG: ""}
  LAYER_NORM: {OP: layer_norm, RMS: false, FLAG: ", false"}
  RMS_NORM: {OP: rms_norm, RMS: true, FLAG: ", true"}

  # From PyTorch 2.14, the two kernels for odd rows take the number of rows first.
  BEFORE_2_14: {LENGTH_TYPES: long, LENGTHS: long n, GRID_FITS: true}
  FROM_2_14: {LENGTH_TYPES: "long, long", LENGTHS: "long rows, long n", GRID_FITS: rows == grid.x}
  TWO_KERNEL_NORMS:
    - <<: [$LAYER_NORM_BEFORE_2_9, $BEFORE_2_14]
    - <<: [$LAYER_NORM, $BEFORE_2_14]
    - <<: [$LAYER_NORM, $FROM_2_14]
    - <<: [$RMS_NORM, $BEFORE_2_14]
    - <<: [$RMS_NORM, $FROM_2_14]

  ROW_COUNT: grid.x
  STEP: $FINE_STEP
  POINTERS: in | out | weight | bias
  # For RMS norm, ATen passes neither a bias nor room for the means.
  BIAS_FITS: "!($RMS && bias)"
  NORM_RULE: {deterministic: false, search: exhaustive}
  NORM_CALL: {source: norm.cu, pass: [out, in, weight, bias, mean, rstd, eps, grid.x, n]}
  # Results near zero come from a subtraction, so their error is that of the row's typical values.
  OUT_TOLERANCE: {out: {rtol: $RTOL, atol: 1e-5}}
  STATISTICS_TOLERANCE: {mean: {rtol: 1e-5, atol: 1e-5}, rstd: {rtol: 1e-5}}

  TWO_KERNEL_RULE:
    <<: $NORM_RULE
    for: [$TYPES, $TWO_KERNEL_NORMS]
    key: [next_pow2(n), (grid.x >= 32) + (grid.x >= 512)]
  ODD_ROW: row<$T, LANES, ROWS, CLUSTER, PACKS, true, true>
  ANY_LENGTH:
    name: streamed
    source: norm.cu
    params:
      - &one-pass {LANES: [4, 8, 16, 32], ROWS: [4, 8, 16, 32], CLUSTER: 1, PACKS: [2, 4]}
      - {<<: *one-pass, LANES: [64, 128, 256, 512], ROWS: 1}
      - {<<: *one-pass, LANES: 256, ROWS: 1, CLUSTER: [2, 4, 8]}
    # From one to four steps along the row, as far as the lists allow.
    when: >-
      (ROWS == 1 || LANES * ROWS == 128) && (CLUSTER == 1 || device.cc >= 90 && n > 8192)
      && LANES * CLUSTER * PACKS <= max(next_pow2(n) / $W, 8)
      && LANES * CLUSTER * PACKS >= min(next_pow2(n) / $W / 4, 1024)
    block: LANES, ROWS
    cluster: CLUSTER
    grid: ceil_div(grid.x, ROWS) * CLUSTER

kernels:
  - <<: $NORM_RULE
    name: $OP-$T
    for: [$TYPES, [$LAYER_NORM_BEFORE_2_9, $LAYER_NORM, $RMS_NORM]]
    match: >-
      vectorized_layer_norm_kernel<$C, float$FLAG>(int, float, $C const?, $C const?, $C const?,
      float?, float?, $C?)
    args: >-
      int n, float eps, const $T in[grid.x * n], const $T weight[n], const $T bias[n],
      float mean[grid.x], float rstd[grid.x], $T out[grid.x * n]
    when: $BLOCK_FOR_EACH_ROW && $BIAS_FITS
    key: [$LENGTH_KEY, (grid.x >= 32) + (grid.x >= 512) + (grid.x >= 8192)]
    write_only: [out, mean, rstd]
    tolerance: {<<: [$OUT_TOLERANCE, $STATISTICS_TOLERANCE]}
    variants:
      - {<<: [$HELD, $NORM_CALL], kernel: "norm_rows<$HELD_ROW, $RMS>"}
      - {<<: [$STREAMED, $NORM_CALL], kernel: "norm_rows<$STREAMED_ROW, $RMS>"}

  # Where a row is not a multiple of four elements or not aligned, ATen uses these two.
  - <<: $TWO_KERNEL_RULE
    name: $OP-$T-statistics
    match: >-
      RowwiseMomentsCUDAKernel<$C, float$FLAG>($LENGTH_TYPES, float, $C const?, float?, float?)
    args: $LENGTHS, float eps, const $T in[grid.x * n], float mean[grid.x], float rstd[grid.x]
    when: $BLOCK_FOR_EACH_ROW && $GRID_FITS
    write_only: [mean, rstd]
    tolerance: $STATISTICS_TOLERANCE
    variants:
      - <<: $ANY_LENGTH
        kernel: norm_statistics<$ODD_ROW, $RMS>
        pass: [in, mean, rstd, eps, grid.x, n]

  - <<: $TWO_KERNEL_RULE
    name: $OP-$T-apply
    match: >-
      LayerNormForwardCUDAKernel<$C, float$FLAG>($LENGTH_TYPES, $C const?, float const?,
      float const?, $C const?, $C const?, $C?)
    args: >-
      $LENGTHS, const $T in[grid.x * n], const float mean[grid.x], const float rstd[grid.x],
      const $T weight[n], const $T bias[n], $T out[grid.x * n]
    when: $BLOCK_FOR_EACH_ROW && $GRID_FITS && $BIAS_FITS
    write_only: [out]
    tolerance: $OUT_TOLERANCE
    variants:
      - <<: $ANY_LENGTH
        kernel: norm_apply<$ODD_ROW, $RMS>
        pass: [out, in, weight, bias, mean, rstd, grid.x, n]

  # Doubles stay ATen's. Any other kernel like these is from a version that this policy does not
  # know. Group norm has a RowwiseMomentsCUDAKernel too, with fewer template arguments.
  - name: left to ATen
    match:
      - vectorized_layer_norm_kernel<double, *>
      - RowwiseMomentsCUDAKernel<double, double, *>
      - LayerNormForwardCUDAKernel<double, *>
    resembles:
      - vectorized_layer_norm_kernel
      - RowwiseMomentsCUDAKernel<*, *, *>
      - LayerNormForwardCUDAKernel
    variants: []
