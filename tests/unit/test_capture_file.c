#include "preload/capture/capture_file.h"
#include "tests/unit/support/unit.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* More than the pieces that a file is moved in. */
#define LARGE ((UINT64_C(9) << 20) + 5)
#define SMALL 40

static const struct blob image = {(char[]){"code\0more"}, 9};

static unsigned char byte_at(uint64_t offset)
{
    return (unsigned char)(offset % 251);
}

static int produce(void *argument, uint64_t offset, void *bytes, size_t size, struct error *error)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = byte_at(offset + i);
    return argument && offset ? error_set(error, "%s", (const char *)argument) : 0;
}

static int count_right(void *argument, uint64_t offset, void *bytes, size_t size,
                       struct error *error)
{
    (void)error;
    for (size_t i = 0; i < size; i++)
        *(uint64_t *)argument += ((unsigned char *)bytes)[i] == byte_at(offset + i);
    return 0;
}

/* This and the next give the error, or null. The source fails with `failure` after one piece. */
static const char *save(uint64_t size, const char *failure)
{
    struct error error = {0};
    json_object *record = record_parse("{\"launch\": 4}");
    int result = capture_file_write(unit_path("saved"), record, &image, size,
                                    (struct memory_transfer){produce, (void *)failure}, &error);
    json_object_put(record);
    return result < 0 ? unit_keep(error.message) : NULL;
}

static const char *check(const char *path)
{
    struct capture_file file;
    struct error error = {0};
    bool whole =
        capture_file_open(&file, path, &error) == 0 && capture_file_verify(&file, &error) == 0;
    capture_file_close(&file);
    return whole ? NULL : unit_keep(error.message);
}

static size_t count_files(void)
{
    size_t count = 0;
    DIR *listing = opendir(unit_folder());
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    if (listing)
        closedir(listing);
    return count;
}

static void a_capture_reads_back_and_is_private(void **state)
{
    (void)state;
    assert_null(save(LARGE, NULL));
    struct capture_file file;
    struct error error = {0};
    assert_int_equal(capture_file_open(&file, unit_path("saved"), &error), 0);
    assert_int_equal(capture_file_verify(&file, &error), 0);
    assert_int_equal(record_integer(file.record, "launch"), 4);
    assert_int_equal(file.image.size, image.size);
    assert_memory_equal(file.image.data, image.data, image.size);
    uint64_t right = 0;
    assert_int_equal(
        capture_file_read_memory(&file, (struct memory_transfer){count_right, &right}, &error), 0);
    assert_int_equal(right, LARGE);
    struct stat status;
    assert_int_equal(fstat(file.descriptor, &status), 0);
    assert_int_equal(status.st_mode & (S_IRWXG | S_IRWXO), 0);
    capture_file_close(&file);
}

static void every_changed_byte_and_every_cut_is_noticed(void **state)
{
    (void)state;
    assert_null(save(SMALL, NULL));
    struct blob bytes;
    assert_int_equal(file_read(unit_path("saved"), &bytes), 0);
    for (size_t i = 0; i < bytes.size; i++) {
        assert_non_null(check(unit_write_bytes("cut", bytes.data, i)));
        bytes.data[i] ^= 2;
        assert_non_null(check(unit_write_bytes("changed", bytes.data, bytes.size)));
        bytes.data[i] ^= 2;
    }
    unit_assert_contains(check(unit_write_bytes("longer", bytes.data, bytes.size + 1)), "damaged");
    assert_null(check(unit_write_bytes("copy", bytes.data, bytes.size)));
    blob_clear(&bytes);
}

static void a_failed_write_leaves_the_old_file_and_no_other(void **state)
{
    (void)state;
    assert_null(save(SMALL, NULL));
    unit_assert_contains(save(LARGE, "the GPU is gone"), "the GPU is gone");
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGE / 2, limit.rlim_max});
    const char *failure = save(LARGE, NULL);
    setrlimit(RLIMIT_FSIZE, &limit);
    unit_assert_contains(failure, "too large");
    assert_null(check(unit_path("saved")));
    assert_int_equal(count_files(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_capture_reads_back_and_is_private),
        UNIT_TEST(every_changed_byte_and_every_cut_is_noticed),
        UNIT_TEST(a_failed_write_leaves_the_old_file_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
