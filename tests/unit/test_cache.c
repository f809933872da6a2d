#include "preload/cache/decision.h"
#include "preload/cache/store.h"
#include "tests/unit/support/child.h"
#include "tests/unit/support/load.h"

#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CACHE "KTUNE_CACHE_DIR=cache"
#define DECISIONS "cache/decisions/*/*.json"
#define IMAGES "cache/code/*.bin"

static const char image[] = "code\0with a zero";

/* Each of these is also the exit status of a process. */
enum {
    DONE,
    FAILED
};

static struct cache_key sample_key(void)
{
    return (struct cache_key){"GPU", load_rule(""), 1, "k", 2, "n=1"};
}

static int store(const void *key)
{
    struct decision decision;
    json_object *record = record_parse("{\"winner\": \"fast\", \"params\": {\"B\": 64}}");
    decision_read(&decision, (struct message){.record = record});
    assert_int_equal(blob_fill(&decision.message.blob, image, sizeof image), 0);
    bool stored = cache_store(key, &decision);
    decision_clear(&decision);
    return stored ? DONE : FAILED;
}

/* Looks twice, which shows a warning that repeats. */
static int find(const void *key)
{
    struct decision decision;
    if (!cache_load(key, &decision))
        return cache_load(key, &decision) ? -1 : FAILED;
    assert_string_equal(decision.winner.variant, "fast");
    assert_int_equal(record_integer(decision.winner.params, "B"), 64);
    assert_int_equal(decision.message.blob.size, sizeof image);
    assert_memory_equal(decision.message.blob.data, image, sizeof image);
    decision_clear(&decision);
    return DONE;
}

static void assert_quiet(struct child child, int status)
{
    assert_string_equal(child.errors, "");
    assert_int_equal(child.status, status);
}

static void assert_one_warning(struct child child, const char *warning)
{
    assert_int_equal(child.status, FAILED);
    unit_assert_contains(child.errors, warning);
    assert_int_equal(strcspn(child.errors, "\n") + 1, strlen(child.errors));
}

static const char *only_file(const char *pattern)
{
    glob_t files;
    assert_int_equal(glob(unit_path(pattern), 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 1);
    const char *path = unit_format("%s", files.gl_pathv[0]);
    globfree(&files);
    return path;
}

static mode_t mode_of(const char *pattern)
{
    struct stat status;
    assert_int_equal(stat(only_file(pattern), &status), 0);
    return status.st_mode & ACCESSPERMS;
}

static void another_process_finds_the_decision(void **state)
{
    (void)state;
    struct cache_key key = sample_key();
    assert_quiet(child_run(CACHE, find, &key), FAILED);
    assert_quiet(child_run(CACHE, store, &key), DONE);
    assert_quiet(child_run(CACHE, find, &key), DONE);
}

static void a_change_to_anything_it_belongs_to_is_a_miss(void **state)
{
    (void)state;
    struct cache_key key = sample_key();
    struct cache_key others[] = {key, key, key, key, key, key};
    others[0].gpu = "other GPU";
    others[1].rule = load_rule("when: n");
    others[2].sources++;
    others[3].symbol = "l";
    others[4].code++;
    others[5].key = "n=2";
    assert_quiet(child_run(CACHE, store, &key), DONE);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_quiet(child_run(CACHE, find, &others[i]), FAILED);
    assert_quiet(child_run(CACHE ";KTUNE_DETERMINISTIC=1", find, &key), FAILED);
}

static void a_damaged_file_is_a_miss_and_one_warning(void **state)
{
    (void)state;
    static const struct {
        const char *pattern;
        off_t length;
    } cuts[] = {{DECISIONS, 0}, {DECISIONS, 40}, {IMAGES, 4}, {IMAGES, 20}};
    struct cache_key key = sample_key();
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        assert_quiet(child_run(CACHE, store, &key), DONE);
        assert_int_equal(truncate(only_file(cuts[i].pattern), cuts[i].length), 0);
        assert_one_warning(child_run(CACHE, find, &key), "it is damaged");
    }
}

static void a_changed_winner_is_not_believed(void **state)
{
    (void)state;
    struct cache_key key = sample_key();
    assert_quiet(child_run(CACHE, store, &key), DONE);
    const char *path = only_file(DECISIONS);
    unit_write(path, unit_replace(unit_read(path), "\"B\":64", "\"B\":65"));
    assert_one_warning(child_run(CACHE, find, &key), "it is damaged");
}

static void a_cache_that_cannot_be_used_says_why(void **state)
{
    (void)state;
    struct cache_key key = sample_key();
    unit_write("file", "");
    assert_one_warning(child_run("KTUNE_CACHE_DIR=file", store, &key), "cannot write to the cache");
    assert_one_warning(child_run("", store, &key), "set KTUNE_CACHE_DIR or HOME");
    assert_quiet(child_run(CACHE, store, &key), DONE);
    assert_int_equal(chmod(unit_path("cache"), ACCESSPERMS), 0);
    assert_one_warning(child_run(CACHE, find, &key), "anyone can put code in");
}

static void files_are_private_unless_the_folder_is_shared(void **state)
{
    (void)state;
    struct cache_key key = sample_key();
    assert_quiet(child_run(CACHE, store, &key), DONE);
    assert_int_equal(mode_of("cache"), 0700);
    assert_int_equal(mode_of(DECISIONS), 0600);
    assert_int_equal(chmod(unit_path("cache"), 0770), 0);
    assert_quiet(child_run(CACHE, store, &key), DONE);
    assert_int_equal(mode_of(DECISIONS), 0660);
}

static void count_decision(const struct cache_entry *entry, void *count)
{
    *(int *)count += entry->decision.message.blob.size == sizeof image;
}

static int count_decisions(const void *key)
{
    int count = 0;
    cache_visit(key, count_decision, &count);
    return count;
}

static void a_visit_sees_one_rules_decisions(void **state)
{
    (void)state;
    struct cache_key keys[] = {sample_key(), sample_key(), sample_key()};
    keys[1].key = "n=2";
    keys[2].rule = load_rule("when: n");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_quiet(child_run(CACHE, store, &keys[i]), DONE);
    assert_quiet(child_run(CACHE, count_decisions, keys), 2);
}

static bool can_lock(const struct cache_key *key)
{
    struct cache_lock lock;
    cache_lock_open(&lock, key);
    bool held = cache_lock_try(&lock);
    cache_lock_close(&lock, false);
    return held;
}

static int outlive_holder(const void *key)
{
    pid_t holder = fork();
    assert_true(holder >= 0);
    if (holder == 0) {
        struct cache_lock lock;
        cache_lock_open(&lock, key);
        if (cache_lock_try(&lock))
            raise(SIGSTOP);
        _exit(FAILED);
    }
    int status;
    assert_true(waitpid(holder, &status, WUNTRACED) == holder && WIFSTOPPED(status));
    struct cache_key other = *(const struct cache_key *)key;
    other.key = "n=2";
    bool excludes_only_its_key = !can_lock(key) && can_lock(&other);
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
    assert_true(excludes_only_its_key);
    return can_lock(key) ? DONE : FAILED;
}

static void a_lock_covers_one_key_and_ends_with_its_process(void **state)
{
    (void)state;
    struct cache_key key = sample_key();
    assert_quiet(child_run(CACHE, outlive_holder, &key), DONE);
}

static int store_ptx(const void *hash)
{
    cache_store_ptx(*(const uint64_t *)hash, (struct blob){(char *)image, sizeof image});
    return DONE;
}

static int find_ptx(const void *hash)
{
    struct blob appendix;
    if (!cache_load_ptx(*(const uint64_t *)hash, &appendix))
        return FAILED;
    assert_int_equal(appendix.size, sizeof image);
    assert_memory_equal(appendix.data, image, sizeof image);
    blob_clear(&appendix);
    return DONE;
}

static void ptx_serves_only_its_own_cubin(void **state)
{
    (void)state;
    uint64_t own = 1, other = 2;
    assert_quiet(child_run(CACHE, store_ptx, &own), DONE);
    assert_quiet(child_run(CACHE, find_ptx, &own), DONE);
    assert_quiet(child_run(CACHE, find_ptx, &other), FAILED);
    const char *renamed = unit_path("cache/ptx/0000000000000002.bin");
    assert_int_equal(rename(only_file("cache/ptx/*"), renamed), 0);
    assert_one_warning(child_run(CACHE, find_ptx, &other), "damaged");
}

static int find_decline(const void *reason)
{
    struct cache_key key = sample_key();
    struct decision decision = {.declined = reason};
    assert_true(cache_store(&key, &decision));
    bool found = cache_load(&key, &decision);
    decision_clear(&decision);
    return found ? DONE : FAILED;
}

static void a_decline_from_before_pointers_were_followed_is_a_miss(void **state)
{
    (void)state;
    assert_quiet(child_run(CACHE, find_decline, "through a table of pointers, a texture"), FAILED);
    assert_quiet(child_run(CACHE, find_decline, "through a pointer that ktune did not find"), DONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(another_process_finds_the_decision),
        UNIT_TEST(a_change_to_anything_it_belongs_to_is_a_miss),
        UNIT_TEST(a_damaged_file_is_a_miss_and_one_warning),
        UNIT_TEST(a_changed_winner_is_not_believed),
        UNIT_TEST(a_cache_that_cannot_be_used_says_why),
        UNIT_TEST(files_are_private_unless_the_folder_is_shared),
        UNIT_TEST(a_visit_sees_one_rules_decisions),
        UNIT_TEST(a_lock_covers_one_key_and_ends_with_its_process),
        UNIT_TEST(ptx_serves_only_its_own_cubin),
        UNIT_TEST(a_decline_from_before_pointers_were_followed_is_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
