# Nearest-neighbour upsampling of contiguous tensors to twice their height and width, with ATen's
# bits. Expressions have no floats, so the scales are declared and compared as their bits.
import: ../types.yaml
define:
  COUNT: $PLANES * height * width
  # Beyond 2^24, ATen's own coordinates are not exact as floats.
  DOUBLES(scale): >-
    scale_y == $scale && scale_x == $scale && large_height == 2 * height && large_width == 2 * width
    && max(large_height, large_width) <= 1 << 24 && min(height, width) > 0
    && $COUNT >= 16384 && $COUNT < 1 << 31 && aligned(large, 2 * sizeof($T))
  HAS_PACKS: aligned(small, 8) && aligned(large, 16) && width % ($W / 2) == 0
  KEY: [$COUNT >= 1 << 20, $HAS_PACKS]
  IN_PACKS:
    name: packed
    source: nearest.cu
    params: {WIDTH: [1, 2, 4], PACKS: 2}
    when: WIDTH == if($HAS_PACKS, $W / 2, 1)
    block: 256
    grid: ceil_div($COUNT, 256 * PACKS * WIDTH)
  SIZE_TYPES: unsigned long, unsigned long, unsigned long, unsigned long, unsigned long

kernels:
  - name: upsample-forward-$T
    for: [$TYPES, [{PLANES: planes}]]
    match: >-
      upsample_nearest2d_out_frame<$C, &*::nearest_neighbor_compute_source_index>($C const?, $C?,
      $SIZE_TYPES, float, float)
    args: >-
      const $T *small, $T *large, size_t planes, size_t height, size_t width, size_t large_height,
      size_t large_width, unsigned scale_y, unsigned scale_x
    sizes: {small: $COUNT, large: 4 * $COUNT}
    when: $DOUBLES(0x3f000000) # 0.5
    key: $KEY
    write_only: [large]
    variants:
      - <<: $IN_PACKS
        kernel: upsample_forward<$T, WIDTH, PACKS>
        pass: [large, small, $COUNT, width]

  - name: upsample-backward-$T
    for: [$TYPES, [{PLANES: images * channels}]]
    match: >-
      upsample_nearest2d_backward_out_frame<$C, float, &*::nearest_neighbor_bw_compute_source_index>($C
      const?, unsigned long, $SIZE_TYPES, $C?, float, float)
    args: >-
      const $T *large, size_t images, size_t channels, size_t large_height, size_t large_width,
      size_t height, size_t width, $T *small, unsigned scale_y, unsigned scale_x
    sizes: {small: $COUNT, large: 4 * $COUNT}
    when: $DOUBLES(0x40000000) # 2.0
    key: $KEY
    write_only: [small]
    variants:
      - <<: $IN_PACKS
        kernel: upsample_backward<$T, WIDTH, PACKS>
        pass: [small, large, $COUNT, width]
