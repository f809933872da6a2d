# The application's x index walks the rows, so blocks that are narrow in x coalesce better.
kernels:
  - match: matmul
    variants:
      - params: {X: [1, 2, 4, 8], Y: [16, 32, 64, 128]}
        block: X, Y
