/* A variant as an application has it, with host code around it. The simulation runs the twin of
 * prebuilt.cu, whose mark is the same. */
#include "prebuilt.cu"

#include <ctime>
#include <stdio.h>
#include <vector>

int main()
{
    std::vector<float> values(4);
    increment_prebuilt<<<1, 1>>>(values.data(), 0, nullptr);
    printf("%ld\n", long(std::time(nullptr)));
}
