# `cat` where some input is not contiguous.
import: [common.yaml]
define:
  KIND: strided
  RANKS: [{DIMS: 2}, {DIMS: 3}, {DIMS: 4}]
  ROOM: 64
  SHAPES: 64
  NAMES: CatArrayBatchedCopy<$ARGUMENTS>$PARAMETERS
  KERNEL: cat_strided<$SIZE, $INPUTS, $DIMS>
  BYTES(i): (extent($DIMS, in.shapes[$i][0][*], in.shapes[$i][1][*]) + 1) * $SIZE
  IS_AS_EXPECTED(i): "!in.is_contiguous[$i] && product($DIMS, in.shapes[$i][0][*]) == in.counts[$i]"
kernels: $RULES
