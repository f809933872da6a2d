#include "preload/library/memo.h"
#include "tests/unit/support/sample.h"

#include <pthread.h>
#include <stdlib.h>

#define THREADS 4
#define THOUSANDS 3000
#define FILLER 1000000

static void release(void *memo)
{
    memo_clear(memo);
    free(memo);
}

static struct memo *new_memo(void)
{
    const struct rule *rule = load_rule("key: n, m");
    struct memo *memo = unit_defer(release, calloc(1, sizeof *memo));
    memo_start(memo, &rule, 1);
    return memo;
}

enum answer {
    MISSED,
    RIGHT,
    WRONG
};

/* Launches differ only in the last word of their imprints, and rulings in every word. */
static enum answer launch(struct memo *memo, uint32_t number)
{
    struct imprint imprint = {.words[IMPRINT_HEAD_WORDS + 1] = number};
    uint64_t words[MEMO_IMPRINT - MEMO_RULING];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = number + i;
    union {
        struct ruling ruling;
        uint64_t words[COUNT_OF(words)];
    } kept;
    if (memo_recall(memo, &imprint, &kept.ruling))
        return memcmp(kept.words, words, sizeof words) == 0 ? RIGHT : WRONG;
    memcpy(kept.words, words, sizeof words);
    memo_note(memo, &imprint, &kept.ruling);
    return MISSED;
}

static void a_launch_is_known_the_second_time(void **state)
{
    (void)state;
    struct memo *memo = new_memo();
    for (uint32_t number = 0; number < 16; number++)
        assert_int_equal(launch(memo, number), MISSED);
    for (uint32_t number = 0; number < 16; number++)
        assert_int_equal(launch(memo, number), RIGHT);
}

static void fill(struct memo *memo)
{
    for (uint32_t number = 0; number < 4U << MEMO_LAST_BITS; number++)
        assert_int_equal(launch(memo, FILLER + number), MISSED);
}

static void thousands_of_launches_become_known(void **state)
{
    (void)state;
    struct memo *memo = new_memo();
    for (uint32_t i = 0; i < 3 * THOUSANDS; i++)
        assert_int_not_equal(launch(memo, i % THOUSANDS), WRONG);
    for (uint32_t number = 0; number < THOUSANDS; number++)
        assert_int_equal(launch(memo, number), RIGHT);
}

static void a_full_memo_learns_what_keeps_coming(void **state)
{
    (void)state;
    struct memo *memo = new_memo();
    fill(memo);
    for (uint32_t i = 0; i < 4000; i++)
        launch(memo, i % 8);
    for (uint32_t number = 0; number < 8; number++)
        assert_int_equal(launch(memo, number), RIGHT);
}

static void memos_share_a_budget_and_give_theirs_back(void **state)
{
    (void)state;
    const struct rule *rule = load_rule("key: n, m");
    for (int round = 0; round < 2; round++) {
        struct memo memos[20] = {{.stride = 0}};
        size_t bytes = 0;
        for (struct memo *memo = memos; memo < memos + COUNT_OF(memos); memo++) {
            memo_start(memo, &rule, 1);
            fill(memo);
            bytes += (memo->stride * sizeof(memo_word)) << memo->table->bits;
        }
        assert_in_range(bytes, MEMO_BUDGET / 2, MEMO_BUDGET);
        assert_int_equal(memos[0].table->bits, MEMO_LAST_BITS);
        assert_int_equal(memos[COUNT_OF(memos) - 1].table->bits, MEMO_FIRST_BITS);
        for (size_t i = 0; i < COUNT_OF(memos); i++)
            memo_clear(&memos[i]);
    }
}

struct racer {
    pthread_t thread;
    struct memo *memo;
    const uint32_t *numbers;
    size_t count;
    size_t answers[WRONG + 1];
};

static void *race(void *argument)
{
    struct racer *racer = argument;
    for (size_t i = 0; i < 1000000; i++)
        racer->answers[launch(racer->memo, racer->numbers[i % racer->count])]++;
    return NULL;
}

static void race_over(struct memo *memo, const uint32_t *numbers, size_t count)
{
    struct racer racers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        racers[i] = (struct racer){.memo = memo, .numbers = numbers, .count = count};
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
    struct memo *memo = new_memo();
    fill(memo);
    uint32_t numbers[MEMO_WAYS + 2];
    for (uint32_t number = 0, count = 0; count < COUNT_OF(numbers); number++) {
        struct imprint imprint = {.words[IMPRINT_HEAD_WORDS + 1] = number};
        if (memo_place(memo, memo->table, &imprint, memo->footprint.value_count) ==
            memo->table->slots)
            numbers[count++] = number;
    }
    race_over(memo, numbers, COUNT_OF(numbers));
}

static void threads_get_right_rulings_while_the_table_grows(void **state)
{
    (void)state;
    static uint32_t numbers[2 << MEMO_LAST_BITS];
    for (uint32_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = i;
    struct memo *memo = new_memo();
    race_over(memo, numbers, COUNT_OF(numbers));
    assert_int_equal(memo->table->bits, MEMO_LAST_BITS);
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
