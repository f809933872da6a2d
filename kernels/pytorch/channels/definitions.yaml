# What the rules of batch norm and group norm share: how to launch the kernels that are built on
# channel.cuh and map_planes.cuh.
import: ../types.yaml
define:
  # Smaller launches would gain too little, and offsets have 32 bits.
  WORTH_TUNING(count): $count >= 65536 && $count < 1 << 31
  IS_LARGE(count): $count >= 1 << 21

  # Operands are `congruent` if all are equally far from 16-byte alignment in each plane, and `whole`
  # if all planes start and end at such an address.
  CHANNEL: channel<$T, WIDTH, RAGGED, LANES, ROWS, CLUSTER>
  TEAM_FITS(congruent, whole): >-
    WIDTH == if($congruent, $W, 1) && RAGGED == (WIDTH > 1 && !($whole))
    && (CLUSTER == 1 || device.cc >= 90)
  PACKS_IN(elements): max(next_pow2($elements) / $W, 64)
  TEAM: {WIDTH: [$W, 1], RAGGED: [false, true], ROWS: 1, CLUSTER: 1}
  TEAMS:
    - {<<: $TEAM, LANES: 8, ROWS: 16}
    - {<<: $TEAM, LANES: 16, ROWS: 8}
    - {<<: $TEAM, LANES: 32, ROWS: 4}
    - {<<: $TEAM, LANES: [64, 128, 256, 512, 1024]}
    - {<<: $TEAM, LANES: 256, CLUSTER: [4, 8, 16]}
    - {<<: $TEAM, LANES: 512, CLUSTER: 16}
  TEAM_LAUNCH(channels):
    params: $TEAMS
    block: LANES, ROWS
    cluster: CLUSTER
    grid: ceil_div($channels, ROWS) * CLUSTER
    shared: 0

  # A sum is fastest with about as many threads as a large GPU runs at once, or half as many. Each
  # needs four packs, and a long channel at least a block.
  LANES_TO_SUM(channels, elements): >-
    min(max(131072 / next_pow2($channels), min($PACKS_IN($elements) / 16, 128), 16),
    $PACKS_IN($elements) / 4, if(device.cc >= 90, 8192, 1024))
  SUM_KEY(channels, elements): ["$LANES_TO_SUM($channels, $elements)", $IS_LARGE($channels * $elements)]
  SUM_OVER_CHANNEL(channels, elements, congruent, whole):
    <<: $TEAM_LAUNCH($channels)
    when: >-
      $TEAM_FITS($congruent, $whole) && LANES * CLUSTER <= $LANES_TO_SUM($channels, $elements)
      && 2 * LANES * CLUSTER >= $LANES_TO_SUM($channels, $elements)

  # `addresses` has all operands' bits.
  MAP: plane_map<$T, WIDTH, RAGGED, PACKS>
  MAP_KEY(count, plane): [$IS_LARGE($count), $count % $W == 0, $plane % $W == 0, $plane >= $W]
  MAP_PLANES(count, plane, addresses):
    params: [{WIDTH: $W, RAGGED: [false, true], PACKS: 2}, {WIDTH: 1, RAGGED: false, PACKS: 4}]
    when: >-
      WIDTH == if(aligned($addresses, 16) && $count % $W == 0 && $plane >= $W, $W, 1)
      && RAGGED == ($plane % WIDTH != 0)
    block: 256
    grid: ceil_div($count, 256 * PACKS * WIDTH)
    shared: 0
