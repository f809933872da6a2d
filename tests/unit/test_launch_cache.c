#include "preload/library/objects/launch_cache.h"
#include "tests/unit/support/sample.h"

#include <pthread.h>
#include <stdlib.h>

#define THREADS 4
#define THOUSANDS 3000
#define FILLER 1000000

static void release(void *cache)
{
    launch_cache_clear(cache);
    free(cache);
}

static struct launch_cache *new_memo(void)
{
    const struct rule *rule = load_rule("key: n, m");
    struct launch_cache *cache = unit_defer(release, calloc(1, sizeof *cache));
    launch_cache_start(cache, &rule, 1);
    return cache;
}

enum answer {
    MISSED,
    RIGHT,
    WRONG
};

/* Launches differ only in the last word of their imprints, and rulings in every word. */
static enum answer launch(struct launch_cache *cache, uint32_t number)
{
    struct launch_inputs inputs = {.words[LAUNCH_INPUTS_HEAD_WORDS + 1] = number};
    uint64_t words[LAUNCH_CACHE_INPUTS - LAUNCH_CACHE_CHOICE];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = number + i;
    union {
        struct launch_choice choice;
        uint64_t words[COUNT_OF(words)];
    } kept;
    if (launch_cache_find(cache, &inputs, &kept.choice))
        return memcmp(kept.words, words, sizeof words) == 0 ? RIGHT : WRONG;
    memcpy(kept.words, words, sizeof words);
    launch_cache_add(cache, &inputs, &kept.choice);
    return MISSED;
}

static void a_launch_is_known_the_second_time(void **state)
{
    (void)state;
    struct launch_cache *cache = new_memo();
    for (uint32_t number = 0; number < 16; number++)
        assert_int_equal(launch(cache, number), MISSED);
    for (uint32_t number = 0; number < 16; number++)
        assert_int_equal(launch(cache, number), RIGHT);
}

static void fill(struct launch_cache *cache)
{
    for (uint32_t number = 0; number < 4U << LAUNCH_CACHE_LAST_BITS; number++)
        assert_int_equal(launch(cache, FILLER + number), MISSED);
}

static void thousands_of_launches_become_known(void **state)
{
    (void)state;
    struct launch_cache *cache = new_memo();
    for (uint32_t i = 0; i < 3 * THOUSANDS; i++)
        assert_int_not_equal(launch(cache, i % THOUSANDS), WRONG);
    for (uint32_t number = 0; number < THOUSANDS; number++)
        assert_int_equal(launch(cache, number), RIGHT);
}

static void a_full_memo_learns_what_keeps_coming(void **state)
{
    (void)state;
    struct launch_cache *cache = new_memo();
    fill(cache);
    for (uint32_t i = 0; i < 4000; i++)
        launch(cache, i % 8);
    for (uint32_t number = 0; number < 8; number++)
        assert_int_equal(launch(cache, number), RIGHT);
}

static void memos_share_a_budget_and_give_theirs_back(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("key: n, m");
    for (int round = 0; round < 2; round++) {
        struct launch_cache memos[20] = {{.stride = 0}};
        size_t bytes = 0;
        for (struct launch_cache *cache = memos; cache < memos + COUNT_OF(memos); cache++) {
            launch_cache_start(cache, &rule, 1);
            fill(cache);
            bytes += (cache->stride * sizeof(launch_cache_word)) << cache->table->bits;
        }
        assert_in_range(bytes, LAUNCH_CACHE_BUDGET / 2, LAUNCH_CACHE_BUDGET);
        assert_int_equal(memos[0].table->bits, LAUNCH_CACHE_LAST_BITS);
        assert_int_equal(memos[COUNT_OF(memos) - 1].table->bits, LAUNCH_CACHE_FIRST_BITS);
        for (size_t i = 0; i < COUNT_OF(memos); i++)
            launch_cache_clear(&memos[i]);
    }
}

struct racer {
    pthread_t thread;
    struct launch_cache *cache;
    const uint32_t *numbers;
    size_t count;
    size_t answers[WRONG + 1];
};

static void *race(void *argument)
{
    struct racer *racer = argument;
    for (size_t i = 0; i < 1000000; i++)
        racer->answers[launch(racer->cache, racer->numbers[i % racer->count])]++;
    return NULL;
}

static void race_over(struct launch_cache *cache, const uint32_t *numbers, size_t count)
{
    struct racer racers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        racers[i] = (struct racer){.cache = cache, .numbers = numbers, .count = count};
        assert_int_equal(pthread_create(&racers[i].thread, NULL, race, &racers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(racers[i].thread, NULL);
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(racers[i].answers[WRONG], 0);
        assert_true(racers[i].answers[RIGHT] && racers[i].answers[MISSED]);
    }
}

static void threads_that_fight_over_slots_never_get_a_mixed_ruling(void **state)
{
    (void)state;
    struct launch_cache *cache = new_memo();
    fill(cache);
    uint32_t numbers[LAUNCH_CACHE_WAYS + 2];
    for (uint32_t number = 0, count = 0; count < COUNT_OF(numbers); number++) {
        struct launch_inputs inputs = {.words[LAUNCH_INPUTS_HEAD_WORDS + 1] = number};
        if (launch_cache_place(cache, cache->table, &inputs, cache->plan.value_count) ==
            cache->table->slots)
            numbers[count++] = number;
    }
    race_over(cache, numbers, COUNT_OF(numbers));
}

static void threads_get_right_rulings_while_the_table_grows(void **state)
{
    (void)state;
    static uint32_t numbers[2 << LAUNCH_CACHE_LAST_BITS];
    for (uint32_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = i;
    struct launch_cache *cache = new_memo();
    race_over(cache, numbers, COUNT_OF(numbers));
    assert_int_equal(cache->table->bits, LAUNCH_CACHE_LAST_BITS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_launch_is_known_the_second_time),
        UNIT_TEST(thousands_of_launches_become_known),
        UNIT_TEST(a_full_memo_learns_what_keeps_coming),
        UNIT_TEST(memos_share_a_budget_and_give_theirs_back),
        UNIT_TEST(threads_that_fight_over_slots_never_get_a_mixed_ruling),
        UNIT_TEST(threads_get_right_rulings_while_the_table_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
