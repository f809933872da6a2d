/* Accumulates tiles, checks that each was added exactly once, and times it. */
#include "../app.cuh"
#include "original.cu"

/* Totals stay below 2^24, where floats are exact in any order. */
struct accumulation {
    int blocks;
    int start;
};

static bool run(app_scale scale, accumulation shape)
{
    /* A second tile's worth lies behind the totals, and must keep its value. */
    std::vector<float> before(2 * TILE_SIZE, (float)shape.start);
    std::fill(before.begin() + TILE_SIZE, before.end(), -1.0f);
    std::vector<float> expected = before;
    for (int index = 0; index < TILE_SIZE; index++)
        expected[index] += (float)(shape.blocks * (shape.blocks + 1) / 2 * index);
    device_array<float> totals(before.size());

    std::string name = std::to_string(shape.blocks) + "-blocks-onto-" + std::to_string(shape.start);
    return app_run_case(
        name, scale, [&] { totals.upload(before); },
        [&] { accumulate<<<shape.blocks, TILE_SIZE>>>(totals.data); },
        [&] { return app_compare(totals, expected, 0, 0); });
}

int main(int argc, char **argv)
{
    app_scale scale = app_start(argc, argv);
    std::vector<accumulation> small = {{2, 0}, {7, 5}};
    std::vector<accumulation> cached = {{1400, 5}};
    std::vector<accumulation> realistic = {{2, 0}, {512, 5}};
    return app_run_cases(scale, app_choose(scale, small, cached, realistic), run);
}
