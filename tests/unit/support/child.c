#include "tests/unit/support/child.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void enter(const char *environment, const char *output, const char *errors)
{
    clearenv();
    /* Otherwise a failed assertion would go on to the next test, in this process too. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    char *rest = unit_defer(free, strdup(environment));
    for (char *entry; (entry = strsep(&rest, ";")) && *entry;)
        putenv(entry);
    assert_int_equal(chdir(unit_folder()), 0);
    assert_non_null(freopen(output, "w", stdout));
    assert_non_null(freopen(errors, "w", stderr));
    setvbuf(stderr, NULL, _IONBF, 0);
}

struct child child_run(const char *environment, int (*body)(const void *), const void *argument)
{
    const char *output = unit_path("child.output");
    const char *errors = unit_path("child.errors");
    fflush(NULL);
    pid_t process = fork();
    assert_true(process >= 0);
    if (process == 0) {
        enter(environment, output, errors);
        exit(body(argument));
    }
    int status;
    assert_int_equal(waitpid(process, &status, 0), process);
    if (!WIFEXITED(status))
        unit_fail("the child failed: %s", unit_read(errors));
    return (struct child){WEXITSTATUS(status), unit_read(output), unit_read(errors)};
}
