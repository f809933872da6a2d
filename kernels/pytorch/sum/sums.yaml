# What the rules for sums and for the backward passes of rows share.
import: [../types.yaml]
define:
  # Pairs of types, of which OUT is the first one again, or float. ATOL excuses only underflow.
  SAME_TYPES:
    - {<<: $F32, OUT_C: $C, OUT_T: $T, OUT_RTOL: $RTOL, ATOL: 0}
    - {<<: $F16, OUT_C: $C, OUT_T: $T, OUT_RTOL: $RTOL, ATOL: 6e-8}
    - {<<: $BF16, OUT_C: $C, OUT_T: $T, OUT_RTOL: $RTOL, ATOL: 0}
  TYPE_PAIRS:
    - $SAME_TYPES
    - {<<: $F16, OUT_C: float, OUT_T: float, OUT_RTOL: 1e-5, ATOL: 6e-8}
    - {<<: $BF16, OUT_C: float, OUT_T: float, OUT_RTOL: 1e-5, ATOL: 0}

  # Terms cancel, so an error follows the buffer's large values more than the result itself.
  SUM_TOLERANCE: {rtol: $OUT_RTOL, atol: $ATOL, mtol: 1e-4}
  ROW_TOLERANCE: {rtol: $RTOL, atol: $ATOL, mtol: 1e-5}

  APART(a, a_bytes, b, b_bytes): ($a + $a_bytes <= $b || $b + $b_bytes <= $a)
  # The largest power of two, up to 16, that divides a number.
  ALIGNMENT(bits): (($bits | 16) & -($bits | 16))
  SIZE_CLASS(elements): ($elements >= 1 << 21) + ($elements >= 1 << 24)

  # A team holds a row of that many packs in this many: a power of two, or three quarters of one.
  HELD(packs): max(next_pow2($packs) / 4 * if(4 * $packs <= 3 * next_pow2($packs), 3, 4), 8)
  # The team is part of a warp, a block, or a cluster.
  TEAM:
    LANES: [2, 4, 8, 16, 32, 64, 128, 256, 512]
    CLUSTER: [1, 2, 4, 8, 16]
    ROWS: [1, 4, 8, 16, 32, 64]
  IS_TEAM: >-
    ROWS == if(LANES <= 32, 128 / LANES, 1)
    && (CLUSTER == 1 || device.cc >= 90 && LANES >= 256)
