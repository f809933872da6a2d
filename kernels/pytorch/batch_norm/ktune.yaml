# Batch norm where the channel is the second dimension in memory. ATen passes each tensor as an
# accessor, whose name has changed between versions while its layout has not. Tensors of 2^31
# elements or more have kernels with `long` indices, which stay ATen's.
import: ../channels/definitions.yaml
define:
  PLANES(type): >-
    struct { $type *data; int images; int channels; int plane; int image_stride; int channel_stride;
    int element_stride; }
  PER_CHANNEL(type): struct { $type *data; int size; int stride; }
  PLANES_SIZE(p): (x.images - 1) * $p.image_stride + (x.channels - 1) * $p.channel_stride + x.plane
  PER_CHANNEL_SIZE(p): if($p.size > 0, ($p.size - 1) * $p.stride + 1, 0)

  # All tensors take their shape from the input, x.
  COUNT: x.images * x.channels * x.plane
  IN_CHANNEL: x.images * x.plane
  SIZED: min(x.images, x.channels) > 0 && x.plane <= 1 << 30 && $WORTH_TUNING($COUNT)
  SHAPED(p): >-
    $p.images == x.images && $p.channels == x.channels && $p.plane == x.plane
    && $p.element_stride == 1
  STRIDED(p): $SHAPED($p) && min($p.image_stride, $p.channel_stride) >= 0 && $PLANES_SIZE($p) < 1 << 31
  CONTIGUOUS(p): >-
    $SHAPED($p) && ($p.channel_stride == x.plane || x.channels == 1)
    && ($p.image_stride == x.channels * x.plane || x.images == 1)
  READ(p): $p.size == x.channels && $p.stride >= 0 && $PER_CHANNEL_SIZE($p) < 1 << 31
  READ_IF_ANY(p): ($p.size == 0 || $READ($p))
  WRITTEN(p): $p.data && $p.size == x.channels && ($p.stride == 1 || x.channels == 1)
  WRITTEN_IF_ANY(p): ($p.size == 0 || $WRITTEN($p))
  WHOLE: aligned(x.data, 16) && aligned(x.plane | x.image_stride | x.channel_stride, $W)
  LIKE_X(p): >-
    aligned($p.data ^ x.data, 16)
    && aligned(($p.image_stride ^ x.image_stride) | ($p.channel_stride ^ x.channel_stride), $W)
  CONGRUENT: $LIKE_X(dy) && $LIKE_X(dx)
  # In the backward pass a thread holds eight packs of both inputs, and 128 bytes of them in shared
  # memory. Without clusters, twice these lanes still fit in a block.
  LANES_TO_HOLD: >-
    min($PACKS_IN($IN_CHANNEL) / 8, if(device.cc >= 90, 8192, next_pow2(device.max_shared) / 512))
  CAN_PIPELINE: >-
    training && device.cc >= 90 && aligned(x.data | dy.data | dx.data, 16) && $CONTIGUOUS(x)
    && $CONTIGUOUS(dy)
  PIPELINED_ARGUMENTS: [x, dy.data, dx.data, weight_gradients, bias_gradients, weights, means, rstds]
  # The pipelined backward pass gives a block up to 8 packs of both inputs for each thread, or 16
  # in the largest cluster. HOLDING_BLOCKS of them fit in a multiprocessor, or 0 if it cannot serve.
  HOLDING_CLUSTER: min(max($PACKS_IN($IN_CHANNEL) / 2048, 2), 16)
  HELD_PACKS: ceil_div($IN_CHANNEL / $W, $HOLDING_CLUSTER)
  HOLDING_BLOCKS: >-
    if($HELD_PACKS > 1024 && $HELD_PACKS <= 4096 && $WHOLE && $CAN_PIPELINE,
       min(device.max_shared / (32 * $HELD_PACKS + 2048), if($HELD_PACKS > 2048, 2, 4)), 0)
  # Where planes are short and not whole packs, a cluster holds a run of channels. It has so many
  # blocks that two or more fit in a multiprocessor, each with 7 KiB beside its packs. RUN_CLUSTER
  # is 0 if that kernel cannot serve.
  RUN_BLOCKS: ceil_div(x.images, (device.max_shared / 2 - 7168) / (32 * x.plane))
  RUN_CLUSTER: >-
    if(x.plane > $W && x.plane < 128 && x.plane % $W != 0 && x.channels % $W == 0 && $CAN_PIPELINE
       && $RUN_BLOCKS <= 8, max(next_pow2($RUN_BLOCKS), 2), 0)
  RUN_BYTES: (32 * x.plane * ceil_div(x.images, CLUSTER))
  EXACT: {source: exact.cu, block: 512, grid: x.channels}

  # Weights are floats, or of the input's type.
  WITH_WEIGHTS:
    - {<<: $F32, WEIGHT_C: float, WEIGHT_T: float, WEIGHT_RTOL: 1e-5, TYPE: float}
    - {<<: $F16, WEIGHT_C: float, WEIGHT_T: float, WEIGHT_RTOL: 1e-5, TYPE: $T}
    - {<<: $BF16, WEIGHT_C: float, WEIGHT_T: float, WEIGHT_RTOL: 1e-5, TYPE: $T}
    - {<<: $F16, WEIGHT_C: $C, WEIGHT_T: $T, WEIGHT_RTOL: $RTOL, TYPE: $T-weights}
    - {<<: $BF16, WEIGHT_C: $C, WEIGHT_T: $T, WEIGHT_RTOL: $RTOL, TYPE: $T-weights}

kernels:
  - name: batch_norm-statistics-$SPREAD-$T
    for: [$TYPES, [{SPREAD: Var, INVERSE: false}, {SPREAD: InvStd, INVERSE: true}]]
    match: batch_norm_collect_statistics_kernel<at::native::$SPREAD, $C, $C, float, int>
    args: >-
      $PLANES(const $T) x, float eps, float momentum, $PER_CHANNEL(float) means,
      $PER_CHANNEL(float) spreads
    sizes: {x.data: $PLANES_SIZE(x), means.data: x.channels, spreads.data: x.channels}
    when: $SIZED && $STRIDED(x) && $WRITTEN(means) && $WRITTEN(spreads)
    key: ["$SUM_KEY(x.channels, $IN_CHANNEL)", $WHOLE]
    write_only: [means.data, spreads.data]
    tolerance:
      means.data: {rtol: 1e-5, atol: 1e-6, mtol: 1e-5}
      spreads.data: {rtol: 1e-5}
    reference: {<<: $EXACT, kernel: "exact_statistics<$T, $INVERSE>"}
    deterministic: false
    variants:
      - <<: $SUM_OVER_CHANNEL(x.channels, $IN_CHANNEL, true, $WHOLE)
        name: summed
        source: statistics.cu
        kernel: batch_norm_statistics<$CHANNEL, $INVERSE>
        pass: [x, eps, means, spreads]

  - name: batch_norm-apply-$TYPE
    for: $WITH_WEIGHTS
    match: batch_norm_transform_input_kernel<$C, $WEIGHT_C, float, true, int>
    args: >-
      $PLANES(const $T) x, $PLANES($T) y, $PER_CHANNEL(const float) means,
      $PER_CHANNEL(const float) rstds, $PER_CHANNEL(const $WEIGHT_T) weights,
      $PER_CHANNEL(const $WEIGHT_T) biases, float eps
    sizes:
      x.data: $COUNT
      y.data: $COUNT
      means.data: $PER_CHANNEL_SIZE(means)
      rstds.data: $PER_CHANNEL_SIZE(rstds)
      weights.data: $PER_CHANNEL_SIZE(weights)
      biases.data: $PER_CHANNEL_SIZE(biases)
    when: >-
      $SIZED && $CONTIGUOUS(x) && $CONTIGUOUS(y) && $READ(means) && $READ(rstds)
      && $READ_IF_ANY(weights) && $READ_IF_ANY(biases)
    key: $MAP_KEY($COUNT, x.plane)
    variants:
      - <<: $MAP_PLANES($COUNT, x.plane, x.data | y.data)
        name: packed
        source: apply.cu
        kernel: batch_norm_apply<$MAP, $WEIGHT_T>
        pass: [y.data, x.data, means, rstds, weights, biases, $COUNT, x.plane, x.channels]

  - name: batch_norm-backward-$TYPE
    for: $WITH_WEIGHTS
    match: batch_norm_backward_kernel<$C, $WEIGHT_C, float, int>
    args: >-
      $PLANES(const $T) x, $PLANES(const $T) dy, $PLANES($T) dx,
      $PER_CHANNEL($WEIGHT_T) weight_gradients, $PER_CHANNEL($WEIGHT_T) bias_gradients,
      $PER_CHANNEL(const $WEIGHT_T) weights, $PER_CHANNEL(const $WEIGHT_T) running_means,
      $PER_CHANNEL(const $WEIGHT_T) running_variances, $PER_CHANNEL(const float) means,
      $PER_CHANNEL(const float) rstds, bool training, float eps
    sizes:
      x.data: $PLANES_SIZE(x)
      dy.data: $PLANES_SIZE(dy)
      dx.data: $COUNT
      weight_gradients.data: weight_gradients.size
      bias_gradients.data: bias_gradients.size
      weights.data: $PER_CHANNEL_SIZE(weights)
      running_means.data: $PER_CHANNEL_SIZE(running_means)
      running_variances.data: $PER_CHANNEL_SIZE(running_variances)
      means.data: $PER_CHANNEL_SIZE(means)
      rstds.data: $PER_CHANNEL_SIZE(rstds)
    when: >-
      $SIZED && $STRIDED(x) && $STRIDED(dy) && dx.data && $CONTIGUOUS(dx)
      && $WRITTEN_IF_ANY(weight_gradients) && $WRITTEN_IF_ANY(bias_gradients)
      && $READ_IF_ANY(weights)
      && if(training, $READ(means) && $READ(rstds), $READ(running_means) && $READ(running_variances))
    key:
      [$LANES_TO_HOLD, $IS_LARGE($COUNT), $WHOLE, $CONGRUENT, training, $HOLDING_BLOCKS, $RUN_CLUSTER]
    write_only: [dx.data, weight_gradients.data, bias_gradients.data]
    tolerance:
      dx.data: {rtol: $RTOL, mtol: 1e-5}
      weight_gradients.data: {rtol: $WEIGHT_RTOL, mtol: 1e-5}
      bias_gradients.data: {rtol: $WEIGHT_RTOL, mtol: 1e-5}
    # ATen rounds its products and its partial sums to the input's type.
    reference: {<<: $EXACT, kernel: "exact_backward<$T, $WEIGHT_T>"}
    deterministic: false
    variants:
      - <<: $TEAM_LAUNCH(x.channels)
        name: held
        source: backward.cu
        kernel: batch_norm_backward<$CHANNEL, $WEIGHT_T>
        # Twice the threads may be faster for a short channel, or where there are no clusters.
        when: >-
          $TEAM_FITS($CONGRUENT, $WHOLE) && (LANES * CLUSTER == $LANES_TO_HOLD
          || LANES * CLUSTER == 2 * $LANES_TO_HOLD && (LANES <= 256 && CLUSTER == 1 || device.cc < 90))
        shared: LANES * ROWS * 8 * WIDTH * sizeof($T)
      # All clusters should run at once. How many multiprocessors they leave idle depends on the GPU.
      - name: pipelined
        source: pipelined.cu
        kernel: batch_norm_backward_pipelined<$T, $WEIGHT_T, CLUSTER, PACKS>
        params:
          - {CLUSTER: [2, 4, 8, 16], PACKS: 8, IDLE: [0, 8, 20]}
          - {CLUSTER: 16, PACKS: 16, IDLE: [0, 8, 20]}
        when: >-
          $HOLDING_BLOCKS > 0 && CLUSTER == $HOLDING_CLUSTER && 256 * PACKS == next_pow2($HELD_PACKS)
        block: 256
        cluster: CLUSTER
        grid: CLUSTER * min(max((device.sms - IDLE) * $HOLDING_BLOCKS / CLUSTER, 1), x.channels)
        shared: 32 * $HELD_PACKS
        pass: $PIPELINED_ARGUMENTS
      - name: short-planes
        source: short_planes.cu
        kernel: batch_norm_backward_short_planes<$T, $WEIGHT_T, CLUSTER>
        params: [{CLUSTER: 2, IDLE: 0}, {CLUSTER: [4, 8], IDLE: [0, 12]}]
        when: CLUSTER == $RUN_CLUSTER
        block: 32, 8
        cluster: CLUSTER
        grid: >-
          CLUSTER * min(x.channels / $W,
          max((device.sms - IDLE) * min(device.max_shared / ($RUN_BYTES + 7168), 4) / CLUSTER, 1))
        shared: $RUN_BYTES
        pass: $PIPELINED_ARGUMENTS
