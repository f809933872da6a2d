/* Where a snapshot's copies lie, and which of its pages trials read in place. */
#include "preload/capture/snapshot_layout.h"
#include "tests/unit/support/unit.h"

#define PAGE (UINT64_C(2) << 20)
#define MANY 40

static bool overlap(uint64_t one, uint64_t one_size, uint64_t other, uint64_t other_size)
{
    return one < other + other_size && other < one + one_size;
}

static void expect_copies_apart(const struct capture *capture, const struct piece *last)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        assert_int_equal(region->before % CAPTURE_ALIGNMENT, region->address % CAPTURE_ALIGNMENT);
        assert_true(region->before + region->size <= last->offset);
        assert_true(!region->writable || region->after >= last->offset);
        assert_true(region->after + region->size <= capture->snapshot_bytes);
        for (const struct region *other = capture->regions; other < region; other++) {
            assert_false(overlap(region->before, region->size, other->before, other->size));
            assert_false(overlap(region->after, region->size, other->after, other->size));
        }
    }
}

/* Gives the number of lent bytes. */
static uint64_t place_and_check(struct region *regions, size_t count)
{
    struct capture capture = {.regions = regions, .region_count = count};
    struct pieces pieces;
    snapshot_layout_for_sandbox(&capture, PAGE);
    snapshot_layout_cut(&capture, PAGE, &pieces);
    assert_in_range(pieces.count, 2, CHANNEL_MAX_DESCRIPTORS);
    uint64_t end = 0;
    for (const struct piece *piece = pieces.items; piece < pieces.items + pieces.count; piece++) {
        assert_int_equal(piece->offset, end);
        assert_true(piece->size && piece->size % PAGE == 0 && piece->in_place_at % PAGE == 0);
        end += piece->size;
        if (!piece->in_place_at)
            continue;
        const struct region *region =
            capture_find_region(&capture, piece->in_place_at, piece->size);
        assert_true(region && !region->writable);
        assert_int_equal(piece->offset - region->before, piece->in_place_at - region->address);
    }
    assert_in_range(end - capture.snapshot_bytes, 0, PAGE - 1);
    expect_copies_apart(&capture, &pieces.items[pieces.count - 1]);
    return snapshot_layout_in_place_bytes(&pieces);
}

static void only_the_inner_pages_of_large_inputs_are_lent(void **state)
{
    (void)state;
    struct region regions[] = {
        {.address = 100 * PAGE, .size = 8 * PAGE},
        {.address = 108 * PAGE, .size = 4 * PAGE + 12},
        {.address = 112 * PAGE + 20, .size = 4 * PAGE},
        {.address = 200 * PAGE + 4, .size = 9 * PAGE, .writable = true},
        {.address = 300 * PAGE - 260, .size = 6 * PAGE},
    };
    assert_int_equal(place_and_check(regions, sizeof regions / sizeof *regions),
                     (8 + 4 + 5) * PAGE);
}

static void the_pieces_of_many_inputs_fit_one_message(void **state)
{
    (void)state;
    struct region regions[MANY];
    for (size_t i = 0; i < MANY; i++)
        regions[i] = (struct region){
            .address = (10 + 10 * i) * PAGE + 512, .size = 6 * PAGE, .writable = i == MANY - 1};
    assert_int_equal(place_and_check(regions, MANY), 5 * PAGE * 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(only_the_inner_pages_of_large_inputs_are_lent),
        UNIT_TEST(the_pieces_of_many_inputs_fit_one_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
