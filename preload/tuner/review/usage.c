#include "preload/tuner/review/usage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int usage_finish(const struct usage *usage, int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "%s: standard output: %s\n", usage->command, strerror(errno));
    return 1;
}

bool usage_number(const struct usage *usage, const struct flag *flag, unsigned most,
                  unsigned *number)
{
    const char *value = *flag->value;
    if (!value)
        return true;
    char *end;
    long parsed = strtol(value, &end, 10);
    if (*end || parsed < 1 || parsed > (long)most) {
        flags_refuse(usage, "--%s takes a number from 1 to %u, not '%s'", flag->name, most, value);
        return false;
    }
    *number = (unsigned)parsed;
    return true;
}

/* The words from `end` on are not the user's. */
static int gather(const struct usage *usage, char **word, char **end, char **operands, size_t room)
{
    int status = USAGE_GO_ON;
    for (bool flags_ended = false;; room--) {
        word = flags_ended ? word + 1 : flags_read(usage, word, "operand", &status);
        if (!word)
            return status;
        *operands = word < end ? *word : NULL;
        if (!*operands++)
            return USAGE_GO_ON;
        if (!room)
            return flags_refuse(usage, "unexpected argument '%s'", *word);
        flags_ended |= strcmp(word[-1], "--") == 0;
    }
}

/* flags_read wants an operand after the flags, so a copy of the words ends with an empty one. */
int usage_read(const struct usage *usage, int argc, char **argv, size_t most_operands)
{
    char **words = calloc((size_t)argc + 3, sizeof *words);
    if (!words) {
        perror(usage->command);
        return 1;
    }
    memcpy(words, argv, (size_t)argc * sizeof *words);
    words[argc] = (char *)"--";
    words[argc + 1] = (char *)"";
    int status = gather(usage, words, words + argc, argv + 1, most_operands);
    free(words);
    return status;
}
