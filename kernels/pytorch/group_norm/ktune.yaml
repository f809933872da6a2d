# Group norm of contiguous tensors. ATen finds each group's statistics, or each plane's sums for the
# backward pass, and then applies a few factors to each plane with its general elementwise kernel.
import: ../channels/definitions.yaml
define:
  # A block of ATen's takes a row.
  ROWS_FIT: grid.y * grid.z == 1 && grid.x * n >= 65536 && n <= 1 << 30
  STATISTICS_ARGS: long n, $T eps, const $T x[grid.x * n], $T means[grid.x], $T rstds[grid.x]
  MEAN_TOLERANCE(rtol): {rtol: $rtol, atol: 1e-6, mtol: 1e-5}
  STATISTICS:
    when: $ROWS_FIT
    key: ["$SUM_KEY(grid.x, n)", n % $W == 0]
    deterministic: false
  STATISTICS_VARIANT(float_means, float_rstds):
    <<: $SUM_OVER_CHANNEL(grid.x, n, true, aligned(x, 16) && n % $W == 0)
    name: summed
    source: sums.cu
    kernel: group_norm_statistics<$CHANNEL>
    pass: [x, grid.x, n, eps, means, rstds, $float_means, $float_rstds]

  # The elementwise kernel's name has the function that launches it, and the number of its lambda.
  ELEMENTWISE(function, lambda): >-
    elementwise_kernel<128, ?, *gpu_kernel_impl_nocast<*::$function(*)::{lambda$lambda}>(at::TensorIteratorBase&, *
  # Dimensions start with the innermost, and strides are in bytes.
  OFFSETS(operands): >-
    int dims; struct { unsigned size, multiplier, shift; } shape[25]; unsigned strides[25][$operands];
  PLANE: f.shape[0].size
  SECOND_SIZE: f.shape[1].size
  HAS_PLANES: $WORTH_TUNING(n) && n == product(f.dims, f.shape[*].size)
  STEPS_BY(operand, first, second, third): >-
    f.strides[0][$operand] == $first && f.strides[1][$operand] == $second
    && (f.dims == 2 || f.strides[2][$operand] == $third)
  FOR_EACH_ELEMENT(operand): >-
    $STEPS_BY($operand, sizeof($T), $PLANE * sizeof($T), $SECOND_SIZE * $PLANE * sizeof($T))
  FOR_EACH_PLANE(operand, bytes): $STEPS_BY($operand, 0, $bytes, $SECOND_SIZE * $bytes)
  # In the backward pass, the planes of a group make the second of three dimensions. With only two,
  # a group is one plane.
  GROUP: if(f.dims == 3, $SECOND_SIZE, 1)
  FOR_EACH_GROUP(operand): $STEPS_BY($operand, 0, if(f.dims == 3, 0, 4), 4)

kernels:
  - <<: $STATISTICS
    name: group_norm-statistics-$T
    for: $TYPES
    match: RowwiseMomentsCUDAKernel<$C>(long, $C, $C const?, $C?, $C?)
    args: $STATISTICS_ARGS
    write_only: [means, rstds]
    tolerance: {means: $MEAN_TOLERANCE($RTOL), rstds: {rtol: $RTOL}}
    variants: ["$STATISTICS_VARIANT(nullptr, nullptr)"]

  # From 2.13 on, the statistics are also kept as floats. For floats, those are the same buffers.
  - <<: $STATISTICS
    name: group_norm-statistics-$T
    for: $TYPES
    match:
      - RowwiseMomentsCUDAKernel<$C, float>(long, $C, $C const?, $C?, $C?, float?, float?)
      - RowwiseMomentsContiguousCUDAKernel<?, $C, float>(long, $C, $C const?, $C?, $C?, float?, float?)
    args: $STATISTICS_ARGS, float float_means[grid.x], float float_rstds[grid.x]
    when: >-
      $ROWS_FIT && float_means && float_rstds
      && (sizeof($T) < 4 || float_means == means && float_rstds == rstds)
    write_only: [means, rstds, float_means, float_rstds]
    tolerance:
      means: $MEAN_TOLERANCE($RTOL)
      rstds: {rtol: $RTOL}
      float_means: $MEAN_TOLERANCE(1e-5)
      float_rstds: {rtol: 1e-5}
    variants: ["$STATISTICS_VARIANT(float_means, float_rstds)"]

  - name: group_norm-$STEP-$T
    for:
      - {<<: $F32, STEP: affine, AFFINE: true, FACTOR: float, LAMBDA: "(float, float, float)#2"}
      - {<<: $F16, STEP: affine, AFFINE: true, FACTOR: float, LAMBDA: "($C, float, float)#1"}
      - {<<: $BF16, STEP: affine, AFFINE: true, FACTOR: float, LAMBDA: "($C, float, float)#1"}
      - {<<: $F32, STEP: plain, AFFINE: false, FACTOR: $T, LAMBDA: "($C, $C, $C)#1"}
      - {<<: $F16, STEP: plain, AFFINE: false, FACTOR: $T, LAMBDA: "($C, $C, $C)#1"}
      - {<<: $BF16, STEP: plain, AFFINE: false, FACTOR: $T, LAMBDA: "($C, $C, $C)#1"}
    match: $ELEMENTWISE(GroupNormKernelImplInternal<$C>, $LAMBDA)
    <<: &forward
      args: >-
        int n, struct { $OFFSETS(4) $T *y; const $T *x; const $FACTOR *first; const $FACTOR *second; } f
      sizes: {f.y: n, f.x: n, f.first: $SECOND_SIZE, f.second: $SECOND_SIZE}
      when: >-
        f.dims == 2 && $HAS_PLANES && $FOR_EACH_ELEMENT(0) && $FOR_EACH_ELEMENT(1)
        && $FOR_EACH_PLANE(2, sizeof($FACTOR)) && $FOR_EACH_PLANE(3, sizeof($FACTOR))
      key: $MAP_KEY(n, $PLANE)
      write_only: [f.y]
      variants:
        - <<: $MAP_PLANES(n, $PLANE, f.y | f.x)
          name: packed
          source: apply.cu
          kernel: group_norm_apply<$MAP, $FACTOR, $AFFINE>
          pass: [f.y, f.x, f.first, f.second, n, $PLANE]

  # From 2.13 on, the function has a second template argument. Its first two lambdas changed places
  # in 2.15 and kept their names, so only the third, which came then, is matched.
  - <<: *forward
    name: group_norm-affine-$T
    for: [$TYPES, [{AFFINE: true, FACTOR: float, FUNCTION: "GroupNormKernelImplInternal<$C, float>"}]]
    match: $ELEMENTWISE($FUNCTION, ($C, float, float)#3)

  - name: group_norm-gradient-sums-$T
    for: $TYPES
    match:
      - ComputeInternalGradientsCUDAKernel<$C>(long, $C const?, $C const?, *)
      - ComputeInternalGradientsContiguousCUDAKernel<?, $C>(long, $C const?, $C const?, *)
    args: >-
      long n, const $T dy[grid.x * n], const $T x[grid.x * n], float weighted_sums[grid.x],
      float plain_sums[grid.x]
    when: $ROWS_FIT
    key: ["$SUM_KEY(grid.x, n)", n % $W == 0, "aligned(x ^ dy, 16)"]
    write_only: [weighted_sums, plain_sums]
    tolerance: {rtol: 1e-5, mtol: 1e-5}
    deterministic: false
    variants:
      - <<: $SUM_OVER_CHANNEL(grid.x, n, aligned(x ^ dy, 16), aligned(x, 16) && n % $W == 0)
        name: summed
        source: sums.cu
        kernel: group_norm_gradient_sums<$CHANNEL>
        pass: [x, dy, grid.x, n, weighted_sums, plain_sums]

  # Its two lambdas, with and without weights, compute the same.
  - name: group_norm-input-gradient-$T
    for: $TYPES
    match: $ELEMENTWISE(GroupNormBackwardKernelImplInternal<$C>, ($C, $C, float, float, float)#?)
    args: >-
      int n, struct { $OFFSETS(6) $T *dx; const $T *dy; const $T *x; const float *scales;
      const float *slopes; const float *shifts; } f
    sizes:
      f.dx: n
      f.dy: n
      f.x: n
      f.scales: n / $PLANE
      f.slopes: n / $PLANE / $GROUP
      f.shifts: n / $PLANE / $GROUP
    when: >-
      (f.dims == 2 || f.dims == 3) && $HAS_PLANES
      && $FOR_EACH_ELEMENT(0) && $FOR_EACH_ELEMENT(1) && $FOR_EACH_ELEMENT(2)
      && $FOR_EACH_PLANE(3, 4) && $FOR_EACH_GROUP(4) && $FOR_EACH_GROUP(5)
    key: $MAP_KEY(n, $PLANE)
    write_only: [f.dx]
    variants:
      - <<: $MAP_PLANES(n, $PLANE, f.dx | f.dy | f.x)
        name: packed
        source: apply.cu
        kernel: group_norm_input_gradient<$MAP>
        pass: [f.dx, f.dy, f.x, f.scales, f.slopes, f.shifts, n, $PLANE, $GROUP]
