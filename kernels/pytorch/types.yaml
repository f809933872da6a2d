define:
  F32: {C: float, T: float, W: 4, RTOL: 1e-5}
  F16: {C: "c10::Half", T: half, W: 8, RTOL: 0.00098}
  BF16: {C: "c10::BFloat16", T: nv_bfloat16, W: 8, RTOL: 0.0079}
  TYPES: [$F32, $F16, $BF16]
