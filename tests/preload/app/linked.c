#include "tests/preload/app/cuda_table.h"

struct cuda_table cuda;

bool cuda_table_fill(void)
{
#define IMPORT(name) cuda.name = name;
    CUDA_FUNCTIONS(IMPORT)
    return true;
}
