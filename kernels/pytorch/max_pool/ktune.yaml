# Two-dimensional max pooling of contiguous tensors, with ATen's bits. Each shape of window is
# compiled for itself. Dilation, large windows and 2^31 elements or more stay ATen's.
import: ../types.yaml
define:
  WINDOW_ARGS: >-
    int pooled_height, int pooled_width, int kernel_y, int kernel_x, int stride_y, int stride_x,
    int pad_y, int pad_x, int dilation_y, int dilation_x
  WINDOW_TYPES: int, int, int, int, int, int, int, int, int, int
  # Every window has an element that is not padding.
  AXIS_FITS(axis, size, pooled): >-
    dilation_$axis == 1 && kernel_$axis <= 5 && stride_$axis >= 1 && stride_$axis <= 4
    && pad_$axis >= 0 && pad_$axis < kernel_$axis && min($size, $pooled) > 0 && $size <= 1 << 24
    && ($pooled - 1) * stride_$axis - pad_$axis < $size
  FITS: >-
    $AXIS_FITS(y, height, pooled_height) && $AXIS_FITS(x, width, pooled_width)
    && $UNPOOLED >= 65536 && max($UNPOOLED, $POOLED) < 1 << 31
  UNPOOLED: $PLANES * height * width
  POOLED: $PLANES * pooled_height * pooled_width
  POOLING:
    source: pool.cu
    constants: {KERNEL_Y: kernel_y, KERNEL_X: kernel_x, STRIDE_Y: stride_y, STRIDE_X: stride_x,
                PAD_Y: pad_y, PAD_X: pad_x}
    block: 256
  # Two neighbouring windows take most of their elements from one load.
  HAS_PAIRS: stride_x <= 2 && pooled_width % 2 == 0 && width == pooled_width * stride_x
  # The most elements, up to 16 bytes, that divide both a tile's width and the plane's.
  STORE_WIDTH(columns): min(($columns * stride_x | width) & -($columns * stride_x | width), $W)

kernels:
  - name: max_pool-forward-$T
    for: [$TYPES, [{PLANES: (count / (pooled_height * pooled_width))}]]
    match:
      - max_pool_forward_nchw<$C>(int, $C const?, long, long, long, $WINDOW_TYPES, $C?, long?)
      - max_pool_forward_nchw<$C, int>(int, $C const?, long, long, long, $WINDOW_TYPES, $C?, long?)
    args: int count, const $T *x, long channels, long height, long width, $WINDOW_ARGS, $T *y, long *indices
    sizes: {x: $UNPOOLED, y: count, indices: count}
    when: $FITS && count == $POOLED
    key: [count >= 1 << 20, $HAS_PAIRS]
    write_only: [y, indices]
    variants:
      - <<: $POOLING
        name: columns
        kernel: max_pool_forward<$T, ROWS, COLUMNS>
        params: {ROWS: [2, 4], COLUMNS: [1, 2]}
        when: COLUMNS == if($HAS_PAIRS && aligned(x | y | indices, 16), 2, 1)
        grid: ceil_div($PLANES * ceil_div(pooled_height, ROWS) * pooled_width / COLUMNS, 256)
        pass: [y, indices, x, $PLANES, height, width, pooled_height, pooled_width]

  # Up to 2.9, three of the sizes are long.
  - name: max_pool-backward-$T
    for:
      - $TYPES
      - [{INDEX: ", int", SIZE: int}, {INDEX: "", SIZE: long}]
      - [{PLANES: images * channels}]
    match: >-
      max_pool_backward_nchw<$C, float$INDEX>($C const?, long const?, int, $SIZE, $SIZE, $SIZE,
      $WINDOW_TYPES, $C?)
    args: >-
      const $T *dy, const long *indices, int images, $SIZE channels, $SIZE height, $SIZE width,
      $WINDOW_ARGS, $T *dx
    sizes: {dy: $POOLED, indices: $POOLED, dx: $UNPOOLED}
    when: images > 0 && $FITS
    key: [$UNPOOLED >= 1 << 22, $STORE_WIDTH(2)]
    write_only: [dx]
    variants:
      - <<: $POOLING
        name: tiles
        kernel: max_pool_backward<$T, ROWS, COLUMNS, WIDTH>
        params: {ROWS: 2, COLUMNS: [1, 2], WIDTH: [1, 2, 4, 8]}
        when: >-
          WIDTH == if(aligned(dx, 16), $STORE_WIDTH(COLUMNS), 1)
          && ROWS * stride_y * COLUMNS * stride_x <= 32
        grid: >-
          ceil_div($PLANES * ceil_div(height, ROWS * stride_y) * ceil_div(width, COLUMNS * stride_x),
          256)
        pass: [dx, dy, indices, $PLANES, height, width, pooled_height, pooled_width]
