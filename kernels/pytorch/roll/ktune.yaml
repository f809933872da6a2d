# `roll`, which ATen does for one dimension at a time. Sizes and strides count elements.
import: [../types.yaml]
define:
  SIZE: sizeof($T)
  # The widest pack that no period's start or end cuts in two.
  BITS: (in | out | start * stride * $SIZE | size * stride * $SIZE | 16)
  PACK: (($BITS & -$BITS) / $SIZE)
kernels:
  - name: roll-$T
    for: $TYPES
    match: roll_cuda_kernel<$C>($C const?, $C?, long, long, long, long, long, long)
    args: const $T in[n], $T out[n], long n, long dim, long start, long size, long stride, long dims
    when: >-
      n >= 1 << 18 && n < 1 << 31 && start >= 0 && start < size && stride > 0
      && n % (size * stride) == 0 && (out + n * $SIZE <= in || in + n * $SIZE <= out)
    key: n >= 1 << 22
    write_only: [out]
    variants:
      - name: in order
        source: roll.cu
        kernel: roll<$SIZE, WIDTH, 256, COUNT>
        constants: {WIDTH: $PACK}
        params: {COUNT: [2, 8]}
        pass: in, out, n / $PACK, start * stride / $PACK, size * stride / $PACK
        block: 256
        grid: ceil_div(n / $PACK, 256 * COUNT)
