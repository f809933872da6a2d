# What the rules for sums and for the backward passes of rows share.
import: [../types.yaml]
define:
  # Pairs of types, of which OUT is the first one again, or float. ATOL excuses only underflow.
  NARROW_TYPES:
    - {<<: $F16, OUT_C: $C, OUT_T: $T, OUT_RTOL: $RTOL, ATOL: 6e-8}
    - {<<: $BF16, OUT_C: $C, OUT_T: $T, OUT_RTOL: $RTOL, ATOL: 0}
  WIDENED_TYPES:
    - {<<: $F16, OUT_C: float, OUT_T: float, OUT_RTOL: 1e-5, ATOL: 6e-8}
    - {<<: $BF16, OUT_C: float, OUT_T: float, OUT_RTOL: 1e-5, ATOL: 0}
  SAME_TYPES: [{<<: $F32, OUT_C: $C, OUT_T: $T, OUT_RTOL: $RTOL, ATOL: 0}, $NARROW_TYPES]
  TYPE_PAIRS: [$SAME_TYPES, $WIDENED_TYPES]

  # Terms cancel, so an error follows the buffer's large values more than the result itself.
  SUM_TOLERANCE: {rtol: $OUT_RTOL, atol: $ATOL, mtol: 1e-4}
  ROW_TOLERANCE: {rtol: $RTOL, atol: $ATOL, mtol: 1e-5}

  # Smaller launches gain too little. Up to LARGE, the cost of a launch may decide the winner.
  LEAST: (1 << 17)
  LARGE: (1 << 21)

  # A team has room for a power of two of elements, or three quarters of one, and for eight packs.
  FITS_THREE_QUARTERS: 4 * n <= 3 * next_pow2(n)
  ROOM_KEY: [next_pow2(n), $FITS_THREE_QUARTERS]
  HOLDS_ROW(width): >-
    LANES * CLUSTER * PACKS * $width
    == max(next_pow2(n) / 4 * if($FITS_THREE_QUARTERS, 3, 4), 8 * $width)
  # The team is part of a warp, a block, or a cluster.
  TEAM:
    LANES: [2, 4, 8, 16, 32, 64, 128, 256, 512]
    CLUSTER: [1, 2, 4, 8, 16]
    ROWS: [1, 4, 8, 16, 32, 64]
  IS_TEAM: >-
    ROWS == if(LANES <= 32, 128 / LANES, 1)
    && (CLUSTER == 1 || device.cc >= 90 && (LANES == 256 || LANES * CLUSTER == 8192))
