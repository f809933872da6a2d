/* Statements, and the ways in which a thread finds its column.
 *
 * Any thread may run a $statement. All threads of a block must reach a $together, and each of
 * those ends with a barrier if it has touched what belongs to another thread. */
#include "tests/differential/generator/draft.h"
#include "tests/differential/generator/grammar.h"

const struct rule statement_rules[] = {
    {"statement", 8, 0, "$u_name $assignment $u;\n"},
    {"statement", 5, LONGS, "w0 $assignment $w;\n"},
    {"statement", 8, FLOATS, "$f_name $real_assignment $f;\n"},
    {"statement", 6, DOUBLES, "d0 $real_assignment $d;\n"},
    {"statement", 12, COLUMNS, "put($target, $value);\n"},
    {"statement", 5, COLUMNS, "add($target, $value);\n"},
    /* These two have other results where buffers overlap. */
    {"statement", 8, COLUMNS,
     "{\nauto &seen = $owned[$own];\nu0 += as_unsigned(seen);\nput($target, $value);\n"
     "u1 += 3 * as_unsigned(seen);\n}\n"},
    {"statement", 6, COLUMNS | LOOPS,
     "{\nauto &sum = $target;\nfor (int k = 0; k < count; k++)\nadd(sum, $owned[$own]);\n}\n"},
    {"statement", 25, COLUMNS | FOUR_COLUMNS,
     "for (int c = 0; c < 4; c++)\nput($written[i + c], $owned[c + $row_start]);\n"},
    {"statement", 40, COLUMNS | FOUR_COLUMNS,
     "{\nauto *near = $main + i, *far = $main + $row_start;\n"
     "$nearby$nearby$nearby$nearby$nearby$nearby$nearby$nearby}\n"},
    {"statement", 8, HAS_OPTIONAL, "if ($optional)\nadd($optional[$own], $value);\n"},
    {"statement", 8, COLUMNS | MIXED_WIDTHS, "put_part<$narrow_type>($target, $digit, $u);\n"},
    {"statement", 5, COLUMNS | CALLS, "add_by_call(&$target, $u);\n"},
    {"statement", 3, CALLS, "add_by_call(&$u_name, $u);\n"},
    {"statement", 3, CALLS | NESTS, "[&]() NOT_INLINED {\n$block}();\n"},
    {"statement", 2, CALLS | NESTS, "[=]() mutable NOT_INLINED {\n$block}();\n"},
    {"statement", 8, LOCAL_ARRAYS, "local[$u & 7] $assignment $u;\n"},
    {"statement", 3, LOCAL_ARRAYS | CALLS, "add_by_call(local + ($u & 7), $u);\n"},
    {"statement", 3, LOCAL_ARRAYS | POINTER_TRICKS | COLUMNS | WORD_ELEMENTS,
     "*($condition ? local + $digit : (unsigned *)$main + i) += $u;\n"},
    {"statement", 4, HAS_WEIGHTS | LOCAL_ARRAYS, "members.weights[$u & 3] = $u;\n"},
    {"statement", 8, SHARED, "own_shared[$u & 1] $assignment $u;\n"},
    {"statement", 3, SHARED | CALLS, "add_by_call(own_shared + ($u & 1), $u);\n"},
    {"statement", 10, ATOMICS, "COUNT($counters + $slot, $u);\n"},
    {"statement", 6, ATOMICS | COLUMNS | WORD_ELEMENTS, "u2 = $atomic($main + $own, $u);\n"},
    {"statement", 2, ATOMICS | COLUMNS | WORD_ELEMENTS,
     "u2 = atomicCAS($main + $own, $u & 3, $u);\n"},
    {"statement", 3, ATOMICS | COLUMNS | WORD_ELEMENTS, "add_by_exchange($main + $own, $u);\n"},
    {"statement", 8, VOLATILES | COLUMNS | WORD_ELEMENTS,
     "*(volatile unsigned *)&$main[$own] = $u;\n"},
    {"statement", 3, VOLATILES, "__threadfence();\n"},
    {"statement", 4, COLUMNS | POINTER_TRICKS | LOOPS,
     "{\nauto *begin = $written + i;\n"
     "for (auto *at = begin; at < begin + count * pitch; at += pitch)\nadd(*at, $value);\n}\n"},
    {"statement", 4, COLUMNS | POINTER_TRICKS | LOOPS,
     "{\nauto *from = $main, *to = $main;\nfor (int k = 0; k < count; k++) {\n"
     "add(to[$own], from[$own]);\nauto *next = from;\nfrom = to;\nto = next;\n}\n}\n"},
    {"statement", 8, BRANCHES | NESTS, "if ($condition) {\n$block}\n"},
    {"statement", 6, BRANCHES | NESTS, "if ($condition) {\n$block} else {\n$block}\n"},
    {"statement", 2, BRANCHES | NESTS,
     "switch ($u & 7) {\ncase 0:\n$statement\ncase 1:\n$statement\nbreak;\ncase 2:\ncase 5:\n"
     "$statement\nbreak;\ncase 3:\nu1++;\nbreak;\ncase 4:\nu2 *= 5;\n}\n"},
    {"statement", 12, LOOPS | NESTS, "$loop {\n$block}\n"},
    {"statement", 5, LOOPS | BRANCHES | NESTS,
     "$loop {\n$statement\nif ($condition)\n$jump;\n$statement}\n"},
    {"statement", 4, LOOPS | BRANCHES,
     "{\nint k = 0;\nwhile (k < ROWS - 1 && $condition)\nk++;\n$u_name += k + $u;\n}\n"},
    {"statement", 6, RETURNS, "if ($condition)\nreturn;\n"},

    /* Accesses that could become one vector, and what must keep them apart. */
    {"nearby", 4, 0, "u0 = 3 * u0 + as_unsigned(near[$digit]);\n"},
    {"nearby", 3, 0, "u1 += as_unsigned(near[0]) + 3 * as_unsigned(near[1]);\n"},
    {"nearby", 2, 0, "u1 += sum_of_four(near);\n"},
    {"nearby", 5, 0, "put(near[$digit], u0 + u1);\n"},
    {"nearby", 2, 0, "put(near[2], u0);\nput(near[3], u1);\n"},
    {"nearby", 3, 0, "u0 += as_unsigned(far[$digit]);\n"},
    {"nearby", 3, 0, "put(far[$digit], u1 ^ number);\n"},
    {"nearby", 2, MIXED_WIDTHS, "put_part<$narrow_type>(near[$digit], $digit, u0);\n"},
    {"nearby", 2, ATOMICS | WORD_ELEMENTS, "atomicAdd(near + $digit, 5);\n"},
    {"nearby", 3, BRANCHES | NESTS, "if ($condition) {\n$nearby}\n"},

    {"row_start", 3, 0, "i"},
    {"row_start", 1, 0, "k * pitch + i"},
    {"row_start", 1, 0, "pitch + i"},

    {"block", 3, 0, "$statement"},
    {"block", 2, 0, "$statement$statement"},

    {"loop", 6, 0, "for (int k = 0; k < count; k++)"},
    {"loop", 2, 0, "for (int k = count - 1; k >= 0; k--)"},
    {"loop", 1, 0, "for (int k = 1; k < ROWS; k += 2)"},
    {"loop", 2, 0, "for (int k = x % 4; k < count; k++)"},
    {"loop", 3, BRANCHES, "for (int k = 0; k < (int)($u % ROWS); k++)"},
    {"loop", 2, 0, "_Pragma(\"unroll 1\") for (int k = 0; k < count; k++)"},

    {"together", 6, 0, "$statement"},
    {"together", 2, NESTS, "if (x < nx) {\n$block}\n"},
    {"together", 3, NESTS | LOOPS, "for (int k = 0; k < count; k++) {\n$together$together}\n"},
    {"together", 2, NESTS | BRANCHES, "if (blockIdx.x % 3 != $digit) {\n$together}\n"},
    {"together", 1, BARRIERS, "__syncthreads();\n"},
    {"together", 2, BARRIERS, "$u_name += $block_vote($condition);\n"},
    {"together", 8, BARRIERS | SHARED,
     "tile[t] = $u;\n__syncthreads();\n$u_name += tile[$peer];\n__syncthreads();\n"},
    {"together", 3, BARRIERS | SHARED,
     "tile[t] = $u;\n__syncthreads();\nfor (unsigned step = 1; step < threads; step *= 2) {\n"
     "if (t % (2 * step) == 0 && t + step < threads)\ntile[t] += tile[t + step];\n"
     "__syncthreads();\n}\n$u_name += tile[0];\n__syncthreads();\n"},
    {"together", 3, BARRIERS | SHARED,
     "tile[t] = 0;\n__syncthreads();\natomicAdd(tile + $u % threads, $u);\n__syncthreads();\n"
     "$u_name += tile[t];\n"},
    {"together", 3, BARRIERS | SHARED,
     "if (t == 0)\ntile[0] = $u;\n__syncthreads();\n$u_name += tile[0];\n__syncthreads();\n"},
    {"together", 3, BARRIERS | SHARED,
     "tile[t] = $u;\n__syncthreads();\nif (t < threads / 4 * 4)\n"
     "$u_name += sum_of_four(tile + (t & ~3u));\n__syncthreads();\n"},
    {"together", 3, BARRIERS | SHARED,
     "tile[t] = $u;\n__syncthreads();\nu0 += tile[0];\n__syncthreads();\ntile[t] = $u;\n"
     "__syncthreads();\nu1 += block_x * block_y < 8 ? 0 : tile[1] + 3 * tile[2] + 5 * tile[3];\n"
     "__syncthreads();\n"},
    {"together", 4, BARRIERS | COLUMNS,
     "put($written[i], $value);\n__syncthreads();\n"
     "u0 += as_unsigned($owned[i - threadIdx.x + (threadIdx.x + 1) % blockDim.x]);\n"
     "__syncthreads();\n"},
    {"together", 6, BARRIERS | COLUMNS,
     "{\nauto *first = $written + (i - threadIdx.x);\n__syncthreads();\n"
     "u0 += as_unsigned(*first);\n__syncthreads();\nif (threadIdx.x == 0)\nput(*first, $value);\n"
     "__syncthreads();\nu1 += as_unsigned(*first);\n__syncthreads();\n}\n"},
    {"together", 4, WARPS, "$u_name += __shfl_sync(~0u, $u, $u & 31);\n"},
    {"together", 6, WARPS, "$u_name += $shuffle(~0u, $u, 1 + $digit, $width);\n"},
    {"together", 3, WARPS | FLOATS, "f0 += $shuffle(~0u, $f, 1 + $digit);\n"},
    {"together", 3, WARPS | LONGS, "w0 += $shuffle(~0u, $w, 1 + $digit);\n"},
    {"together", 4, WARPS, "$u_name += $warp_vote(~0u, $condition);\n"},
    {"together", 4, WARPS | SHARED,
     "tile[t] = $u;\n__syncwarp();\n$u_name += tile[t ^ 5];\n__syncwarp();\n"},

    {"peer", 2, 0, "(t + 1) % threads"},
    {"peer", 1, 0, "threads - 1 - t"},
    {"peer", 1, 0, "$u % threads"},
    {"peer", 1, 0, "(threadIdx.x * blockDim.y + threadIdx.y) * blockDim.z + threadIdx.z"},

    /* Each of these differs among all threads in a dimension, and is less than MOST_X. */
    {"coordinate", 16, 0, "USUAL_COORDINATE"},
    {"coordinate", 2, 0, "WIDE_COORDINATE"},
    {"coordinate", 2, 0, "FIXED_COORDINATE"},
    {"coordinate", 3, INDICES, "INTERLEAVED_COORDINATE"},
    {"coordinate", 3, INDICES, "MIRRORED_COORDINATE"},

    {"guarded_column", 8, 0, "(z * ny + y) * nx + x"},
    {"guarded_column", 2, 0, "(x * ny + y) * nz + z"},
    {"guarded_column", 1, 0, "(z * ny + y) * nx + (nx - 1 - x)"},
    {"guarded_column", 2, 0, "(z * MOST_Y + y) * MOST_X + x"},

    /* A step in threadIdx.x is a step of one in these, given the usual coordinate. */
    {"column", 2, 0, "(z * MOST_Y + y) * MOST_X + x"},
    {"column", 2, 0,
     "((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * threads + t"},

    {"column_offset", 8, 0, "0"},
    {"column_offset", 1, 0, "$digit"},
    {"column_offset", 1, 0, "shift + MOST_SHIFT"},
    {0},
};
