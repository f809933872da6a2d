# The smallest useful policy: it changes only the launch's shape.
kernels:
  - match: saxpy
    variants:
      - params: {BLOCK: [64, 128, 256, 512, 1024]}
        block: BLOCK
