# The backward passes of layer norm and RMS norm. In a pattern, `?` stands for a pointer's star.
import: ../sum/sums.yaml
define:
  # Before PyTorch 2.9 there was no RMS norm, and layer norm had no template argument to say so.
  NORMS:
    - {OP: layer_norm, RMS: false, OLD_RMS: ""}
    - {OP: rms_norm, RMS: true, OLD_RMS: ", true"}

  INPUTS: >-
    const $T gradient[rows * n], const $T input[rows * n], const float mean[rows],
    const float rstd[rows]
  INPUT_TYPES: $C const?, $C const?, float const?, float const?
  INPUT_KERNELS(name):
    - $name<$C, float, $RMS>($INPUT_TYPES, $C const?, $C?, int)
    - $name<$C, float$OLD_RMS>($INPUT_TYPES, $C const?, $C?, int)
  PARAMETER_TYPES: long, long, $INPUT_TYPES, $OUT_C?, $OUT_C?
  # PyTorch 2.16 adds the type of the results.
  TILED: GammaBetaBackwardCUDAKernelTemplate
  TILED_KERNELS(y, rows, is_grouped, divides):
    - $TILED<$C, float, 32, $y, $rows, $is_grouped, $divides, $RMS>($PARAMETER_TYPES)
    - $TILED<$C, float, 32, $y, $rows, $is_grouped, $divides$OLD_RMS>($PARAMETER_TYPES)
    - $TILED<$C, float, $OUT_C, 32, $y, $rows, $is_grouped, $divides, $RMS>($PARAMETER_TYPES)

  ROW_WIDTH: if(n % $W == 0 && aligned(gradient | input | weight | out, 16), $W, 1)
  COLUMN_WIDTH: if(n % 4 == 0 && aligned(gradient | input | weight | bias, 16), 4, 1)
  # RMS norm has no bias, and ATen may pass the weight's gradient again in its place.
  IS_SUPPORTED: >-
    rows * n >= $LEAST && rows < 1 << 31 && n < 1 << 24 && !($RMS && bias && bias != weight)
  # A block takes a strip of up to 32 packs, and a part of the rows.
  STRIPS: ceil_div(n, 32 * WIDTH)
  PART_SLOTS: ceil_div(n / WIDTH, $STRIPS)
  PARTS: min(max(3 * device.sms / $STRIPS, 1), ceil_div(rows, 32))
  PARAMETERS:
    write_only: [weight, bias]
    tolerance: $SUM_TOLERANCE
    deterministic: false
    search: exhaustive

kernels:
  - name: ${OP}_backward-input-$T
    for: [$SAME_TYPES, $NORMS]
    match:
      - $INPUT_KERNELS(layer_norm_grad_input_kernel)
      - $INPUT_KERNELS(layer_norm_grad_input_kernel_vectorized)
    args: >-
      const $T gradient[grid.x * n], const $T input[grid.x * n], const float mean[grid.x],
      const float rstd[grid.x], const $T weight[n], $T out[grid.x * n], int n
    when: grid.y * grid.z == 1 && grid.x * n >= $LEAST && n > 8 && n <= 1 << 17
    key: [$ROOM_KEY, n % $W == 0, grid.x * n >= $LARGE]
    write_only: [out]
    tolerance: $ROW_TOLERANCE
    deterministic: false
    search: exhaustive
    variants:
      - name: held
        source: input.cu
        kernel: input_gradient<$T, $RMS, WIDTH, PACKS, team<LANES, ROWS, CLUSTER>>
        pass: [out, gradient, input, mean, rstd, weight, grid.x, n]
        params:
          - {<<: $TEAM, WIDTH: $W, PACKS: [3, 4]}
          - {<<: $TEAM, WIDTH: 1, PACKS: [6, 8]}
        when: WIDTH == $ROW_WIDTH && PACKS * WIDTH <= 32 && $HOLDS_ROW(WIDTH) && $IS_TEAM
        block: LANES, ROWS
        cluster: CLUSTER
        grid: ceil_div(grid.x, ROWS) * CLUSTER
        shared: 0

  - name: ${OP}_backward-parameters-$T
    for: [$SAME_TYPES, $NORMS]
    match:
      - $TILED_KERNELS(32, 256, false, true)
      - $TILED_KERNELS(32, 256, false, false)
      - GammaBetaBackwardCUDAKernel<$C, float$OLD_RMS>($PARAMETER_TYPES)
      - GammaBetaBackwardCUDAKernel_32x32<$C, float$OLD_RMS>($PARAMETER_TYPES)
    args: long rows, long n, $INPUTS, $T weight[n], $T bias[n]
    when: $IS_SUPPORTED && grid.y == 1
    key: [n % 4 == 0, (n >= 256) + (n >= 512) + (n >= 2048), rows * n >= $LARGE]
    <<: $PARAMETERS
    variants:
      - name: clusters
        source: parameters.cu
        kernel: parameter_gradients<$T, $RMS, 4, CLUSTER>
        pass: [weight, bias, gradient, input, mean, rstd, rows, n, 0]
        params: {CLUSTER: [8, 16]}
        when: >-
          device.cc >= 90 && $COLUMN_WIDTH == 4 && n >= 256 && n < 2048
          && CLUSTER == if(n < 512, 16, 8)
        block: 8, 32
        cluster: 1, CLUSTER
        grid: ceil_div(n, 32), CLUSTER
        shared: 0
      - name: parts
        source: parameters.cu
        params: {WIDTH: [1, 4]}
        when: WIDTH == $COLUMN_WIDTH
        scratch: {partial: 2 * sizeof(float) * n * $PARTS}
        launches:
          - kernel: parameter_gradients<$T, $RMS, WIDTH, 1>
            pass: [weight, bias, gradient, input, mean, rstd, rows, n, partial]
            block: $PART_SLOTS, 256 / $PART_SLOTS
            grid: $STRIPS, $PARTS
            shared: 0
          - kernel: finish_parameter_gradients<$T, $RMS, WIDTH>
            pass: [weight, bias, partial, $PARTS, n]
            block: 8, 32
            grid: ceil_div(n, 8 * WIDTH)
            shared: 0

  # For over 65,536 rows, ATen leaves a sum for each of grid.y groups, and adds those up afterwards.
  # In f32 it does that as fast as a copy.
  - name: ${OP}_backward-groups-$T
    for: [[$NARROW_TYPES, $WIDENED_TYPES], $NORMS]
    match:
      - $TILED_KERNELS(1, 32, true, true)
      - $TILED_KERNELS(1, 32, true, false)
    args: long rows, long n, $INPUTS, $OUT_T weight[grid.y * n], $OUT_T bias[grid.y * n]
    when: $IS_SUPPORTED && grid.y * n < 1 << 30 && $COLUMN_WIDTH == 4
    key: []
    <<: $PARAMETERS
    variants:
      - name: groups
        source: parameters.cu
        kernel: grouped_parameter_gradients<$T, $OUT_T, $RMS, 4>
        pass: [weight, bias, gradient, input, mean, rstd, rows, n, grid.y]
        block: 128
        grid: ceil_div(grid.y * n, 4 * 128)
        shared: 0
