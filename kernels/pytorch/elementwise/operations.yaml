# The operations that ktune.yaml replaces, and how ATen's kernels tell their operands' types.
#
# OP names a functor in arithmetic.cuh, FUNCTOR is a pattern for ATen's, and MEMBERS are its members.
# A functor works in the type with ATen's number CODE. OUT, A and B are the numbers of the types of
# the output, the first input and the last input.
import: [../types.yaml]
define:
  FLOATS: [{<<: $F32, CODE: 6}, {<<: $F16, CODE: 5}, {<<: $BF16, CODE: 15}]
  IS_FLOAT(type): ($type == 6 || $type == 15 || $type == 5)
  # Inputs may also be bytes or bools.
  IS_INPUT(type): ($IS_FLOAT($type) || $type == 0 || $type == 11)
  SIZE(type): if($type == 6, 4, if($type == 15 || $type == 5, 2, 1))

  EMPTY: char unused;
  BINARY_FUNCTOR(name): at::native::BinaryFunctor<$C, $C, $C, at::native::binary_internal::$name>
  COPY:
    OP: copy
    FUNCTOR: at::native::direct_copy_kernel_cuda(*{lambda($C)#1}
    MEMBERS: $EMPTY
  NEGATE:
    OP: negate
    FUNCTOR: at::native::neg_kernel_cuda(*{lambda($C)#1}
    MEMBERS: $EMPTY
  # ATen also divides by a number in this way.
  SCALE:
    OP: scale
    FUNCTOR: at::native::?UnaryFunctor<$C, $C, $C, at::native::binary_internal::MulFunctor<float>>
    MEMBERS: $EMPTY float factor;
  ADD:
    OP: add
    FUNCTOR: at::native::CUDAFunctor_add<$C>
    MEMBERS: float alpha;
  MULTIPLY:
    OP: multiply
    FUNCTOR: $BINARY_FUNCTOR(MulFunctor<float>)
    MEMBERS: $EMPTY
  DIVIDE:
    OP: divide
    FUNCTOR: $BINARY_FUNCTOR(DivFunctor<$C>)
    MEMBERS: $EMPTY
  MASKED_FILL:
    OP: masked_fill
    FUNCTOR: at::native::masked_fill_kernel(*{lambda($C, bool)#1}
    MEMBERS: unsigned value;

  # The kernels for operands of the functor's own type, and those that read the types at run time.
  SAME: {KIND: $T, IMPL: gpu_kernel_impl_nocast, OUT: $CODE, A: $CODE, B: $CODE}
  MASKED: {<<: $SAME, B: 11}
  MIXED: {KIND: mixed-$T, IMPL: gpu_kernel_impl, OUT: "p.types[0]", A: "p.types[1]",
          B: "p.types[$INPUTS]"}

  # Some casts have kernels of their own: two from PyTorch 2.6 to 2.14, and four from 2.15.
  CAST(from, to, from_code, to_code):
    KIND: $from-to-$to
    OP: copy
    IMPL: gpu_kernel_impl_nocast
    MEMBERS: $EMPTY
    CODE: $from_code
    OUT: $to_code
    A: $from_code
    B: $from_code
  CASTS:
    - <<: $CAST(float, half, 6, 5)
      FUNCTOR: at::native::float16_copy_kernel_cuda(*{lambda(float)#1}
    - <<: $CAST(float, nv_bfloat16, 6, 15)
      FUNCTOR: at::native::bfloat16_copy_kernel_cuda(*{lambda(float)#1}
    - <<: $CAST(float, half, 6, 5)
      FUNCTOR: at::native::converting_copy_kernel_cuda<float, c10::Half>(*#1}
    - <<: $CAST(float, nv_bfloat16, 6, 15)
      FUNCTOR: at::native::converting_copy_kernel_cuda<float, c10::BFloat16>(*#1}
    - <<: $CAST(half, float, 5, 6)
      FUNCTOR: at::native::converting_copy_kernel_cuda<c10::Half, float>(*#1}
    - <<: $CAST(nv_bfloat16, float, 15, 6)
      FUNCTOR: at::native::converting_copy_kernel_cuda<c10::BFloat16, float>(*#1}
