# What softmax and layer norm share: their keys, and the ways in which row.cuh holds a row of n
# elements. ROW_COUNT is the rule's number of rows, and POINTERS the bitwise or of the pointers that
# are read or written in packs.
import: types.yaml
define:
  # Smaller launches gain too little.
  WORTH_TUNING: $ROW_COUNT * n >= 16384 && n > 0 && n <= 1 << 30
  BLOCK_FOR_EACH_ROW: grid.y * grid.z == 1 && $WORTH_TUNING

  # Lengths share a winner up to the next multiple of STEP.
  STEP: max(next_pow2(n) / if(n > 32768, 8, 4), 32)
  LENGTH_KEY: [next_pow2(n), "ceil_div(n, $STEP)", n % $W == 0]
  RAGGED_IF_NEEDED: RAGGED != (n % $W == 0 && aligned($POINTERS, 16))

  HELD_ROW: row<$T, LANES, ROWS, CLUSTER, PACKS, RAGGED, false>
  HELD:
    name: held
    params:
      - &short {LANES: [2, 4, 8, 16, 32], ROWS: [4, 8, 16, 32, 64], CLUSTER: 1,
                PACKS: [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16], RAGGED: [false, true]}
      - {<<: *short, LANES: [64, 128, 256, 512, 1024], ROWS: 1, CLUSTER: [1, 2, 4, 8, 16]}
      - {<<: *short, LANES: [256, 512, 1024], ROWS: 1, CLUSTER: [3, 5, 6, 7, 10, 12, 14],
         PACKS: [4, 8]}
    # The team holds just the key's longest row, in at most half of the register file.
    when: >-
      LANES * CLUSTER * PACKS * $W == ceil_div(n, $STEP) * $STEP && $RAGGED_IF_NEEDED
      && (ROWS == 1 || LANES * ROWS == 128) && LANES * PACKS <= 8192
      && (CLUSTER == 1 || device.cc >= 90 && LANES >= 128 && PACKS >= 4 && n >= 2048 * $W)
    block: LANES, ROWS
    cluster: CLUSTER
    grid: ceil_div($ROW_COUNT, ROWS) * CLUSTER

  STREAMED_ROW: row<$T, LANES, 1, CLUSTER, PACKS, RAGGED, true>
  STREAMED:
    name: streamed
    params:
      - &streams {LANES: [512, 1024], CLUSTER: 1, PACKS: 4, RAGGED: [false, true]}
      - {<<: *streams, LANES: 256, CLUSTER: 8}
    when: >-
      next_pow2(n) > LANES * CLUSTER * PACKS * $W && (CLUSTER == 1 || device.cc >= 90)
      && $RAGGED_IF_NEEDED
    block: LANES
    cluster: CLUSTER
    grid: $ROW_COUNT * CLUSTER
