# `cat` of contiguous inputs. From PyTorch 2.10, most of those go to another kernel, which is fast.
import: [common.yaml]
define:
  KIND: contiguous
  RANKS: [{DIMS: 1}, {DIMS: 2}, {DIMS: 3}, {DIMS: 4}]
  ROOM: 128
  SHAPES: 1
  NAMES:
    - CatArrayBatchedCopy_contig<$ARGUMENTS>$PARAMETERS
    - CatArrayBatchedCopy_aligned16_contig<$ARGUMENTS>$PARAMETERS
    - CatArrayBatchedCopy_alignedK_contig<$ARGUMENTS, 8>$PARAMETERS
    - CatArrayBatchedCopy_alignedK_contig<$ARGUMENTS, 16>$PARAMETERS
  KERNEL: cat_contiguous<$SIZE, $INPUTS>
  BYTES(i): in.counts[$i] * $SIZE
  IS_AS_EXPECTED(i): in.is_contiguous[$i]
kernels: $RULES
