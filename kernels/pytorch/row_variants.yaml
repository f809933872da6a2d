# What softmax and layer norm share: their keys, and the ways in which row.cuh holds a row of n
# elements. ROW_COUNT is the rule's number of rows, and POINTERS the bitwise or of the pointers that
# are read or written in packs.
import: types.yaml
define:
  # Smaller launches gain too little.
  WORTH_TUNING: $ROW_COUNT * n >= 16384 && n > 0 && n <= 1 << 30
  BLOCK_FOR_EACH_ROW: grid.y * grid.z == 1 && $WORTH_TUNING

  # Lengths share a winner up to the next multiple of the rule's STEP.
  FINE_STEP: max(next_pow2(n) / if(n > 32768, 8, 4), 32)
  LENGTH_KEY: [next_pow2(n), "ceil_div(n, $STEP)", n % $W == 0]
  RAGGED_IF_NEEDED: RAGGED != (n % $W == 0 && aligned($POINTERS, 16))

  HELD_ROW: row<$T, LANES, ROWS, CLUSTER, PACKS, RAGGED, false>
  HELD:
    name: held
    params:
      - &short {LANES: [2, 4, 8, 16, 32], ROWS: [4, 8, 16, 32, 64], CLUSTER: 1,
                PACKS: [2, 3, 4, 6, 8], RAGGED: [false, true]}
      - &block {<<: *short, LANES: [64, 128, 256, 512, 1024], ROWS: 1, PACKS: [2, 3, 4, 5, 6, 7, 8]}
      - {<<: *block, LANES: [128, 256, 512], CLUSTER: [2, 4, 8, 16], PACKS: [5, 6, 7, 8]}
      - {<<: *block, LANES: 1024, CLUSTER: 16, PACKS: [5, 6, 7, 8]}
      - {<<: *block, LANES: 256, CLUSTER: [3, 5, 6, 7], PACKS: 8}
      - {<<: *block, LANES: 128, CLUSTER: 8, PACKS: [10, 12, 14, 16]}
    # The team holds just the key's longest row.
    when: >-
      LANES * CLUSTER * PACKS * $W == ceil_div(n, $STEP) * $STEP && $RAGGED_IF_NEEDED
      && (ROWS == 1 || LANES * ROWS == 128)
      && (CLUSTER == 1 || device.cc >= 90 && n >= 2048 * $W)
    block: LANES, ROWS
    cluster: CLUSTER
    grid: ceil_div($ROW_COUNT, ROWS) * CLUSTER

  STREAMED_ROW: row<$T, LANES, 1, CLUSTER, PACKS, RAGGED, true>
  STREAMED:
    name: streamed
    params:
      - &streams {LANES: 1024, CLUSTER: 1, PACKS: 4, RAGGED: [false, true]}
      - {<<: *streams, LANES: 256, CLUSTER: 8}
    when: >-
      next_pow2(n) > LANES * CLUSTER * PACKS * $W && (CLUSTER == 1 || device.cc >= 90)
      && $RAGGED_IF_NEEDED
    block: LANES
    cluster: CLUSTER
    grid: $ROW_COUNT * CLUSTER
