# Copies, casts and arithmetic whose operands have strides, are broadcast, or differ in type. The
# results keep ATen's bits. Contiguous operands of one type are left alone: ATen is fast on those.
#
# The kernels handle any strides and addresses. So the conditions only exclude other types, more than
# six dimensions, and operands that overlap, whose result would depend on the order of the work.
import: [operations.yaml]
define:
  # LAST is the index of the last input.
  UNARY: [{INPUTS: 1, OPERANDS: 2, LAST: 0}]
  BINARY: [{INPUTS: 2, OPERANDS: 3, LAST: 1}]
  OPERATION: operation<$OP, $CODE, OUT_TYPE, A_TYPE, B_TYPE>
  TYPE_CONSTANTS: {OUT_TYPE: $OUT, A_TYPE: $A, B_TYPE: $B}
  IS_WORTH_IT: n >= 1 << 18 && $IS_FLOAT($OUT) && $IS_INPUT($A) && $IS_INPUT($B)
  IS_LARGE: n >= 1 << 22
  IS_APART(i, out_bytes, in_bytes): (p.out + $out_bytes <= p.in[$i] || p.in[$i] + $in_bytes <= p.out)

  # Dimension 0 is the innermost, operand 0 is the output, and strides count bytes.
  DIMS: p.layout.dims
  LENGTH(dim): p.layout.sizes[$dim][0]
  STRIDE(dim, operand): p.layout.strides[$dim][$operand]
  BYTES(operand, type): (extent($DIMS, $LENGTH(*), $STRIDE(*, $operand)) + $SIZE($type))
  CLEARS(dim, inner): ($DIMS <= $dim || $STRIDE($dim, 0) >= $STRIDE($inner, 0) * $LENGTH($inner))
  AGREES(dim, operand): ($DIMS <= $dim || $STRIDE($dim, $operand) == $STRIDE($dim, 0))
  OUTPUT_IS_SAFE: >-
    $DIMS >= 1 && $DIMS <= 6 && product($DIMS, $LENGTH(*)) == n && $STRIDE(0, 0) >= $SIZE($OUT)
    && $CLEARS(1, 0) && $CLEARS(2, 1) && $CLEARS(3, 2) && $CLEARS(4, 3) && $CLEARS(5, 4)
  INPUT_IS_SAFE(i, operand, type): >-
    ($IS_APART($i, $BYTES(0, $OUT), $BYTES($operand, $type))
    || p.in[$i] == p.out && $type == $OUT && $AGREES(0, $operand) && $AGREES(1, $operand)
    && $AGREES(2, $operand) && $AGREES(3, $operand) && $AGREES(4, $operand) && $AGREES(5, $operand))
  IS_SAFE: >-
    $OUTPUT_IS_SAFE && $INPUT_IS_SAFE($LAST, $INPUTS, $B)
    && ($INPUTS == 1 || $INPUT_IS_SAFE(0, 1, $A))
  STRIDED_INPUT: {"p.out": "$BYTES(0, $OUT)", "p.in[0]": "$BYTES(1, $A)"}
  STRIDED_INPUTS: {<<: $STRIDED_INPUT, "p.in[1]": "$BYTES(2, $B)"}

  # Only the kernels for mixed types have `types`. In the others, those bytes are padding.
  WITH_STRIDES:
    match: elementwise_kernel<128, ?, at::native::$IMPL<$FUNCTOR>(*)::{lambda(int)#1}>
    args: >-
      int n,
      struct {
        struct { int dims; unsigned sizes[25][3]; unsigned strides[25][$OPERANDS]; } layout;
        void *out; const void *in[$INPUTS]; struct { $MEMBERS } functor; char types[$OPERANDS];
      } p
    write_only: [p.out]
    search: exhaustive

  STRIDED:
    <<: $WITH_STRIDES
    name: $OP-$KIND-strided
    when: $IS_WORTH_IT && $IS_SAFE
    key: [$IS_LARGE, $DIMS]
    variants:
      - name: in order
        source: in_order.cu
        kernel: strided<$OPERATION, RANK>
        constants: $TYPE_CONSTANTS
        params: {RANK: [1, 2, 3, 4, 5, 6]}
        when: RANK == $DIMS
        pass: p.layout, p.functor, p.out, p.in[0], p.in[$LAST], n
        <<: $BLOCKS
  # A thread moves 32 bytes of the widest operand.
  BLOCKS:
    block: 128
    grid: ceil_div(n, 128 * 32 / max($SIZE($OUT), $SIZE($A), $SIZE($B)))

  # The output is laid out like the first input, so only the last can run across it: its stride is
  # larger than an element in dimension 0, and from 1 to 4 bytes in another.
  IS_ACROSS(dim): $DIMS > $dim && ceil_div($STRIDE($dim, $INPUTS), 4) == 1
  ACROSS(first, second, third): >-
    if($IS_ACROSS(1), $first, if($IS_ACROSS(2), $second, if($IS_ACROSS(3), $third, 0)))
  WIDTH: $ACROSS($LENGTH(1), $LENGTH(2), $LENGTH(3))
  SIDE(length): min(max(next_pow2($length), 4), 64)
  PLACES: {RANK: [2, 3, 4, 5, 6], DIMENSION: [1, 2, 3]}
  TRANSPOSING:
    <<: $WITH_STRIDES
    name: $OP-$KIND-transposing
    when: >-
      $IS_WORTH_IT && $STRIDE(0, $INPUTS) > $SIZE($B) && $LENGTH(0) * $WIDTH >= 1024 && $IS_SAFE
    key: [$IS_LARGE, $DIMS, "$ACROSS(1, 2, 3)", $SIDE($LENGTH(0)), $SIDE($WIDTH)]
    variants:
      - name: tiles
        source: transposing.cu
        kernel: transposing<$OPERATION, RANK, DIMENSION, ROWS, COLUMNS>
        constants: $TYPE_CONSTANTS
        params:
          - {<<: $PLACES, ROWS: [32, 64], COLUMNS: [32, 64]}
          - {<<: $PLACES, ROWS: 128, COLUMNS: 16}
          - {<<: $PLACES, ROWS: 16, COLUMNS: 128}
          - {<<: $PLACES, ROWS: 256, COLUMNS: 8}
          - {<<: $PLACES, ROWS: 8, COLUMNS: 256}
          - {<<: $PLACES, ROWS: 512, COLUMNS: 4}
          - {<<: $PLACES, ROWS: 4, COLUMNS: 512}
        when: >-
          RANK == $DIMS && DIMENSION == $ACROSS(1, 2, 3)
          && min(ROWS, 64) == $SIDE($LENGTH(0)) && min(COLUMNS, 64) == $SIDE($WIDTH)
        pass: p.layout, p.functor, p.out, p.in[0], p.in[$LAST]
        block: ROWS * COLUMNS / 16
        grid: ceil_div($LENGTH(0), ROWS) * ceil_div($WIDTH, COLUMNS) * (n / $LENGTH(0) / $WIDTH)

  # Contiguous operands of mixed types.
  CAST_TYPES: [{OUT: store.type, A: "load.types[0]", B: "load.types[$LAST]"}]
  LINE_IS_SAFE(i, type): >-
    ($IS_APART($i, n * $SIZE($OUT), n * $SIZE($type)) || p.in[$i] == p.out && $type == $OUT)
  CONTIGUOUS_INPUT: {"p.out": "n * $SIZE($OUT)", "p.in[0]": "n * $SIZE($A)"}
  CONTIGUOUS_INPUTS: {<<: $CONTIGUOUS_INPUT, "p.in[1]": "n * $SIZE($B)"}
  CONTIGUOUS:
    name: $OP-mixed-$T-contiguous
    match: >-
      unrolled_elementwise_kernel<$FUNCTOR, *, TrivialOffsetCalculator<$INPUTS, unsigned int>,
      TrivialOffsetCalculator<1, unsigned int>, at::native::memory::LoadWithCast<$INPUTS>,
      at::native::memory::StoreWithCast<1>>
    args: >-
      int n, struct { $MEMBERS } functor, struct { void *out; const void *in[$INPUTS]; } p,
      char, char, struct { char types[$INPUTS]; } load, struct { char type; } store
    when: $IS_WORTH_IT && $LINE_IS_SAFE(0, $A) && $LINE_IS_SAFE($LAST, $B)
    key: $IS_LARGE
    write_only: [p.out]
    variants:
      - name: in order
        source: in_order.cu
        kernel: contiguous<$OPERATION>
        constants: $TYPE_CONSTANTS
        pass: functor, p.out, p.in[0], p.in[$LAST], n
        <<: $BLOCKS

kernels:
  - <<: $TRANSPOSING
    for: [$UNARY, [$COPY], [$SAME, $MIXED], $FLOATS]
    sizes: $STRIDED_INPUT
  - <<: $TRANSPOSING
    for: [$UNARY, $CASTS]
    sizes: $STRIDED_INPUT
  - <<: $TRANSPOSING
    for: [$BINARY, [$ADD, $MULTIPLY], [$SAME, $MIXED], $FLOATS]
    sizes: $STRIDED_INPUTS

  - <<: $STRIDED
    for: [$UNARY, [$COPY], [$SAME, $MIXED], $FLOATS]
    sizes: $STRIDED_INPUT
  - <<: $STRIDED
    for: [$UNARY, $CASTS]
    sizes: $STRIDED_INPUT
  - <<: $STRIDED
    for: [$UNARY, [$NEGATE, $SCALE], [$SAME], $FLOATS]
    sizes: $STRIDED_INPUT
  - <<: $STRIDED
    for: [$BINARY, [$ADD, $MULTIPLY, $DIVIDE], [$SAME, $MIXED], $FLOATS]
    sizes: $STRIDED_INPUTS
  - <<: $STRIDED
    for: [$BINARY, [$MASKED_FILL], [$MASKED], $FLOATS]
    sizes: $STRIDED_INPUTS

  - <<: $CONTIGUOUS
    for: [$UNARY, [$COPY], $CAST_TYPES, $FLOATS]
    sizes: $CONTIGUOUS_INPUT
  - <<: $CONTIGUOUS
    for: [$BINARY, [$ADD, $MULTIPLY, $DIVIDE], $CAST_TYPES, $FLOATS]
    sizes: $CONTIGUOUS_INPUTS
