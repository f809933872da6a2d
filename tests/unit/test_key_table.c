#include "preload/library/objects/subkeys.h"
#include "tests/unit/support/sample.h"

#include <stdlib.h>

#define OWN_GPU LOCATION_FIRST_GPU

static void release(void *table)
{
    key_table_clear(table);
    free(table);
}

static struct key_state *new_key(void)
{
    struct key_table *table = unit_defer(release, calloc(1, sizeof *table));
    assert_true(key_table_start(table, load_rule("key: n")));
    bool became_full;
    return key_table_add(table, &(struct key){.count = 1}, &became_full);
}

/* As if the driver had been asked about the address. */
static void allocate(uint64_t address, unsigned location)
{
    struct allocation_slot *slot = &allocation_slots[allocations_place(address)];
    slot->start = address;
    slot->size = 1;
    slot->allocation = address | (uint64_t)location << ALLOCATION_NAME_BITS;
    slot->stamp = (uint64_t)allocations_now() << 32 | 1;
}

static void a_subkey_is_found_only_for_pointers_like_its_own(void **state)
{
    (void)state;
    struct key_state *key_state = new_key();
    struct subkey_state wanted = {
        .locations = {OWN_GPU, OWN_GPU},
        .subkey = {.pointer_count = 2, .pointers = {{{0, 0, 8}, 0}, {{1, 0, 8}, 1}}}};
    bool became_full;
    struct subkey_state *added = key_table_add_subkey(key_state, &wanted, &became_full);
    assert_non_null(added);
    assert_ptr_equal(key_table_add_subkey(key_state, &wanted, &became_full), added);

    uint64_t first = 0x1000, second = 0x2000, pinned = 0x3000;
    allocate(first, OWN_GPU);
    allocate(second, OWN_GPU);
    allocate(pinned, LOCATION_HOST);
    assert_ptr_equal(subkeys_find(key_state, NULL, (void *[]){&first, &second}), added);
    assert_null(subkeys_find(key_state, NULL, (void *[]){&first, &first}));
    assert_null(subkeys_find(key_state, NULL, (void *[]){&first, &pinned}));

    /* The same addresses may lie elsewhere once memory has been freed. */
    assert_true(subkeys_were_checked(added, (void *[]){&first, &second}));
    allocations_forget();
    allocate(first, OWN_GPU);
    allocate(second, LOCATION_HOST);
    assert_null(subkeys_find(key_state, NULL, (void *[]){&first, &second}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_subkey_is_found_only_for_pointers_like_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
