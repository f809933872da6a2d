# A rule of the usual kind: two `when`s, a key, and a geometry to work out for each launch.
kernels:
  - match: ruled_*
    args: float y[n], const float x[n], int n, float a
    when: threads.x >= n && n >= 1024
    key: bucket(n)
    variants:
      - params: {BLOCK: [128, 256]}
        when: n >= BLOCK * 4
        block: BLOCK
        grid: ceil_div(n, BLOCK)
