# What the rules for `cat` share. A file that imports this defines ROOM and SHAPES, the lengths of
# ATen's arrays, KIND, RANKS, NAMES, KERNEL, and BYTES(i) and IS_AS_EXPECTED(i) for an input.
#
# ATen leaves the unused entries of its arrays unset. So each number of inputs has rules of its own.
# Sizes and strides count elements, and the outermost dimension comes first.
define:
  SIZES: [{SIZE: 2}, {SIZE: 4}]
  OUT_COUNT: product($DIMS, whole.sizes[*])
  AT_DIM(array): if(dim == 0, $array[0], if(dim == 1, $array[1], if(dim == 2, $array[2], $array[3])))
  FOLLOWS(outer, inner): >-
    ($DIMS <= $inner || whole.strides[$outer] == whole.strides[$inner] * whole.sizes[$inner])
  OUTPUT_FITS: >-
    $OUT_COUNT >= 1 << 18 && $OUT_COUNT * $SIZE < 1 << 31
    && $FOLLOWS(0, 1) && $FOLLOWS(1, 2) && $FOLLOWS(2, 3)
    && extent($DIMS, whole.sizes[*], whole.strides[*]) + 1 == $OUT_COUNT
    && dim >= 0 && dim < $DIMS && dim_stride == $AT_DIM(whole.strides)
  FITS(i): >-
    in.counts[$i] > 0 && in.counts[$i] * $AT_DIM(whole.sizes) == in.lengths[$i] * $OUT_COUNT
    && in.offsets[$i] + in.lengths[$i] <= $AT_DIM(whole.sizes)
    && $IS_AS_EXPECTED($i) && $BYTES($i) < 1 << 31
    && (out + $OUT_COUNT * $SIZE <= in.data[$i] || in.data[$i] + $BYTES($i) <= out)

  CAT:
    name: cat-$KIND-$SIZE-bytes
    match: $NAMES
    args: >-
      void out[$OUT_COUNT * $SIZE],
      struct {
        const void *data[$INPUTS]; long unused[$ROOM - $INPUTS];
        unsigned offsets[$ROOM], lengths[$ROOM], counts[$ROOM]; bool is_contiguous[$ROOM];
        unsigned shapes[$SHAPES][2][4];
      } in,
      struct { unsigned sizes[4], strides[4]; } whole, int dim, unsigned dim_stride
    when: grid.y == $INPUTS && $OUTPUT_FITS && $ALL_FIT
    key: $OUT_COUNT >= 1 << 22
    write_only: [out]
    variants:
      - name: in order
        source: cat.cu
        kernel: $KERNEL
        block: 128
        grid: $INPUTS * ceil_div($LARGEST, 128 * 32 / $SIZE)
  OPAQUE: at::native::OpaqueType<$SIZE>
  ARGUMENTS: $OPAQUE, unsigned int, $DIMS, $ROOM, $SHAPES
  PARAMETERS: >-
    ($OPAQUE?, at::native::CatArrInputTensorMetadata<$OPAQUE, unsigned int, $ROOM, $SHAPES>,
    at::native::TensorSizeStride<unsigned int, 4>, int, unsigned int)

  TWO_SIZES: {"in.data[0]": $BYTES(0), "in.data[1]": $BYTES(1)}
  THREE_SIZES: {<<: $TWO_SIZES, "in.data[2]": $BYTES(2)}
  FOUR_SIZES: {<<: $THREE_SIZES, "in.data[3]": $BYTES(3)}
  TWO:
    INPUTS: 2
    ALL_FIT: $FITS(0) && $FITS(1)
    LARGEST: max(in.counts[0], in.counts[1])
  THREE:
    INPUTS: 3
    ALL_FIT: $FITS(0) && $FITS(1) && $FITS(2)
    LARGEST: max(in.counts[0], in.counts[1], in.counts[2])
  FOUR:
    INPUTS: 4
    ALL_FIT: $FITS(0) && $FITS(1) && $FITS(2) && $FITS(3)
    LARGEST: max(in.counts[0], in.counts[1], in.counts[2], in.counts[3])
  RULES:
    - {<<: $CAT, for: [[$TWO], $SIZES, $RANKS], sizes: $TWO_SIZES}
    - {<<: $CAT, for: [[$THREE], $SIZES, $RANKS], sizes: $THREE_SIZES}
    - {<<: $CAT, for: [[$FOUR], $SIZES, $RANKS], sizes: $FOUR_SIZES}
