# The `_foreach_` operations that take most of a step of Adam, AdamW and SGD, with ATen's bits.
# A launch has a list of tensors, and each of its blocks takes one chunk of one tensor. The list's
# other entries are left unset, so its addresses are declared as numbers.
import: ../types.yaml
define:
  # From 2.12 on, builds for CUDA 13 have lists seven times as long.
  LONG: [{SCALE: 7, CHUNKS: 2240, NUMBER: unsigned short}]
  SHORT: [{SCALE: 1, CHUNKS: 320, NUMBER: unsigned char}]

  # An operation has one scalar, or one for each tensor, or none. Trailing parameters are empty.
  ONE_SCALAR: {LIST: tensor_list, SCALARS: "", TAIL: ", char, char, unsigned scalar", SCALAR: scalar,
               METADATA: TensorListMetadata<$OPERANDS>, SCALAR_C: ", float"}
  NO_SCALAR: {<<: $ONE_SCALAR, TAIL: ", char, char", SCALAR: 0, SCALAR_C: ""}
  MANY_SCALARS: {<<: $NO_SCALAR, LIST: scalar_list, SCALARS: "float scalars[$ROOM * $SCALE];",
                 METADATA: "TensorListScalarListMetadata<float, $OPERANDS>"}

  IN_PLACE: {INPUTS: $OPERANDS, OUTPUT: 0, HOLDS: true, KEY: 0}
  ONE: {<<: $IN_PLACE, OPERANDS: 1, ROOM: 110}
  TWO: {<<: $IN_PLACE, OPERANDS: 2, ROOM: 64}
  THREE: {<<: $IN_PLACE, OPERANDS: 3, ROOM: 48}
  TIMES: std::multiplies<float>
  PLUS: std::plus<float>
  OVER: std::divides<float>
  OPERATIONS:
    - {<<: [$ONE, $ONE_SCALAR], FORMULA: add_scalar, FUNCTOR: BinaryOpScalar, OP: $PLUS}
    # A scalar is declared as its bits. A factor just below 1, such as a weight decay's, may change
    # no 16-bit number, and then no launch could prove a variant right.
    - {<<: [$ONE, $ONE_SCALAR], FORMULA: mul_scalar, FUNCTOR: BinaryOpScalar, OP: $TIMES,
       HOLDS: (sizeof($T) == 4 || scalar < 0x3f7f0000 || scalar > 0x3f800000)}
    - {<<: [$ONE, $MANY_SCALARS], FORMULA: div_scalars, FUNCTOR: BinaryOpScalarList, OP: $OVER,
       ROOM: 96}
    - {<<: [$TWO, $ONE_SCALAR], FORMULA: add_list, FUNCTOR: BinaryOpListAlpha, OP: $PLUS}
    - {<<: [$TWO, $ONE_SCALAR], FORMULA: div_list, FUNCTOR: BinaryOpListAlpha, OP: $OVER}
    - {<<: [$TWO, $NO_SCALAR], FORMULA: square_root, FUNCTOR: UnaryOp, OP: at::native::Sqrt<float>,
       INPUTS: 1, OUTPUT: 1}
    # From a weight of 0.5 on, `lerp` has another formula.
    - {<<: [$TWO, $ONE_SCALAR], FORMULA: lerp, FUNCTOR: TernaryOpScalar,
       OP: at::native::LerpFunctor<float>, KEY: (scalar & 0x7fffffff) < 0x3f000000}
    # With a factor of 1, versions differ in how they round.
    - {<<: [$THREE, $ONE_SCALAR], FORMULA: addcmul, FUNCTOR: PointwiseOpScalar, OP: $TIMES,
       HOLDS: scalar != 0x3f800000}
    - {<<: [$THREE, $ONE_SCALAR], FORMULA: addcdiv, FUNCTOR: PointwiseOpScalar, OP: $OVER}
    - {<<: [$THREE, $MANY_SCALARS], FORMULA: addcdiv, FUNCTOR: PointwiseOpScalarList, OP: $OVER}

  TENSOR: element(index % grid.x, list.tensors[*])
  START: element(index % grid.x, list.chunks[*]) * 65536
  ADDRESS(operand): element($operand * $ROOM * $SCALE + $TENSOR, list.data[*]) + $START * sizeof($T)
  SIZE: min(element($TENSOR, list.sizes[*]) - $START, 65536)
  # Tensors are numbered in the order of the blocks, and only a tensor's last chunk can be short.
  FULL_CHUNKS: grid.x - 1 - element(grid.x - 1, list.tensors[*])

  KERNEL:
    name: foreach-$FORMULA-$T
    match: >-
      multi_tensor_apply_kernel<at::native::$METADATA,
      at::native::${FUNCTOR}Functor<$C, $OPERANDS, $INPUTS, $OUTPUT>, $OP$SCALAR_C>
    args: >-
      struct { long data[$OPERANDS * $ROOM * $SCALE], sizes[$ROOM * $SCALE]; $SCALARS
      $NUMBER tensors[$CHUNKS]; int chunks[$CHUNKS]; } list $TAIL
  RULE:
    <<: $KERNEL
    buffer_lists:
      out: {type: $T, count: grid.x, address: $ADDRESS($OUTPUT), size: $SIZE}
      in: {type: const $T, count: $INPUTS * grid.x, address: $ADDRESS(index / grid.x), size: $SIZE}
    when: $FULL_CHUNKS >= 64 && $HOLDS
    key: $KEY
    variants:
      - name: parts
        source: foreach.cu
        kernel: >-
          foreach_tensor<$T, $LIST<$T, $OPERANDS, $ROOM * $SCALE, $CHUNKS, $NUMBER>, $FORMULA,
          $INPUTS, $OUTPUT, PACKS>
        params: {PACKS: [2, 4]}
        block: 256
        grid: 65536 / (256 * PACKS * $W), grid.x
        pass: [list, $SCALAR]

# A long list would also fit the short declaration, so it must not get as far as that.
kernels:
  - {<<: $RULE, for: [$LONG, $TYPES, $OPERATIONS]}
  - {<<: $KERNEL, for: [$LONG, $TYPES, $OPERATIONS], name: left to ATen, variants: []}
  - {<<: $RULE, for: [$SHORT, $TYPES, $OPERATIONS]}
