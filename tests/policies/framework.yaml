# Kernels as frameworks write them: long template names, structs by value, one name for many codes.
kernels:
  - name: elementwise
    match:
      - at::native::vectorized_elementwise_kernel<4, *AddFunctor<float>*
      - at::native::unrolled_elementwise_kernel<*AddFunctor<float>*
    args: |
      int n,                          // Elements in each tensor.
      struct { float alpha; } functor,
      struct { float *out; const float *in[2]; } data
    sizes:
      data.out: n
      data.in[0]: n
      data.in[1]: n
    key: [bucket(n)]
    write_only: data.out
    max_keys: 128
    graphs: false
    variants:
      - &blocks
        params: {BLOCK: [128, 256, 512]}
        block: BLOCK
      - <<: *blocks
        name: resident
        grid: min(ceil_div(n, BLOCK), 8 * device.sms)

  - name: layer-norm
    match: triton_per_fused_layer_norm_0
    code: "00c0ffee12345678"
    args: const at::Half *in, at::Half *out, float *scratch, int32_t rows, int32_t columns
    sizes: {in: rows * columns, out: rows * columns}
    when: "!(columns % 8)"
    ignore: [scratch]
    tolerance:
      out: {rtol: 0.002, atol: 0.0001}
    search: coordinate
    budget_ms: 2500
    load: early
    variants:
      - params:
          - {WARPS: [1, 2], ROWS: 1}
          - {WARPS: [4, 8], ROWS: [2, 4]}
        block: [32 * WARPS, ROWS]
        grid: [ceil_div(rows, ROWS), 1]
        shared: 2 * ROWS * columns
