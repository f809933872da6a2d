# What the rules of batch norm and group norm share: how to launch the kernels that are built on
# channel.cuh and map_planes.cuh.
import: ../types.yaml
define:
  # Smaller launches would gain too little, and offsets have 32 bits.
  WORTH_TUNING(count): $count >= 65536 && $count < 1 << 31

  # Operands are `congruent` if all are equally far from 16-byte alignment in each plane, and `whole`
  # if all planes start and end at such an address.
  CHANNEL: channel<$T, WIDTH, RAGGED, LANES, ROWS, CLUSTER>
  CHANNEL_PACKS(congruent, whole): >-
    WIDTH == if($congruent, $W, 1) && RAGGED == (WIDTH > 1 && !($whole))
  CHANNEL_KEY(channels, elements, plane): [next_pow2($channels), next_pow2($elements), $plane % $W == 0]
  PACKS_IN(elements): max(next_pow2($elements) / $W, 64)
  MOST_LANES: if(device.cc >= 90, 8192, 512)
  NEAR(lanes): LANES * CLUSTER >= $lanes / 2 && LANES * CLUSTER <= $lanes * 2
  TEAM: &team {WIDTH: [$W, 1], RAGGED: [false, true], ROWS: 1, CLUSTER: 1}
  SMALL_TEAMS:
    - {<<: *team, LANES: 8, ROWS: 16}
    - {<<: *team, LANES: 16, ROWS: 8}
    - {<<: *team, LANES: 32, ROWS: 4}
    - {<<: *team, LANES: [64, 128, 256, 512, 1024]}
  TEAM_LAUNCH(channels):
    block: LANES, ROWS
    cluster: CLUSTER
    grid: ceil_div($channels, ROWS) * CLUSTER
    shared: 0

  # A sum wants enough threads to fill the GPU, with 4 to 32 packs for each.
  LANES_TO_SUM(channels, elements): >-
    min(max(131072 / next_pow2($channels), $PACKS_IN($elements) / 32, 8), $PACKS_IN($elements) / 4,
    $MOST_LANES)
  SUM_OVER_CHANNEL(channels, elements, congruent, whole):
    <<: $TEAM_LAUNCH($channels)
    params:
      - $SMALL_TEAMS
      - {<<: *team, LANES: 256, CLUSTER: [2, 4, 8, 16]}
      - {<<: *team, LANES: 512, CLUSTER: 16}
    when: >-
      $CHANNEL_PACKS($congruent, $whole) && (CLUSTER == 1 || device.cc >= 90)
      && $NEAR($LANES_TO_SUM($channels, $elements))

  # `addresses` has all operands' bits.
  MAP: plane_map<$T, WIDTH, RAGGED, PACKS>
  MAP_KEY(count, plane): [$count >= 1 << 22, $count % $W == 0, $plane % $W == 0, $plane >= $W]
  MAP_PLANES(count, plane, addresses):
    params: {WIDTH: [$W, 1], RAGGED: [false, true], PACKS: [1, 2, 4]}
    when: >-
      WIDTH == if(aligned($addresses, 16) && $count % $W == 0 && $plane >= $W, $W, 1)
      && RAGGED == ($plane % WIDTH != 0)
    block: 256
    grid: ceil_div($count, 256 * PACKS * WIDTH)
    shared: 0
