#include "preload/cli/flags.h"

#include "preload/common/options.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define FLAG_WIDTH 22

enum {
    WRONG_USAGE = 2,
    GO_ON = -1,
};

struct reading {
    const struct usage *usage;
    char **next;
    const char *word;
    const char *attached; /* The value in --flag=VALUE or -fVALUE. */
};

static void print_flag(FILE *stream, char letter, const char *name, const char *placeholder)
{
    fprintf(stream, letter ? "  -%c, " : "      ", letter);
    int width = fprintf(stream, "--%s %s", name, placeholder ? placeholder : "");
    fprintf(stream, "%*s", width < FLAG_WIDTH ? FLAG_WIDTH - width : 1, "");
}

void flags_print_help(const struct usage *usage, FILE *stream)
{
    fprintf(stream, "%s\nOptions:\n", usage->text);
    for (const struct flag *flag = usage->flags; flag && flag->name; flag++) {
        print_flag(stream, flag->letter, flag->name, flag->placeholder);
        fprintf(stream, "%s\n", flag->help);
    }
    print_flag(stream, 'h', "help", NULL);
    fputs("print this help\n", stream);
    print_flag(stream, 'V', "version", NULL);
    fputs("print the version\n\nOptions that set a variable, with the default in brackets:\n",
          stream);
    for (const struct option *option = option_table; option->variable; option++) {
        print_flag(stream, 0, option->flag, option->placeholder);
        fprintf(stream, "%s\n%*s%s\n", option->variable, FLAG_WIDTH + 6, "", option->help);
    }
}

int flags_refuse(const struct usage *usage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", usage->command);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "; see '%s --help'\n", usage->command);
    va_end(arguments);
    return WRONG_USAGE;
}

static bool is_flag(struct reading *reading, const char *name, char letter)
{
    const char *word = reading->word;
    if (letter && word[1] == letter) {
        reading->attached = word[2] ? word + 2 : NULL;
        return true;
    }
    const char *rest = word[1] == '-' ? text_after(word + 2, name) : NULL;
    reading->attached = rest && *rest == '=' ? rest + 1 : NULL;
    return rest && (!*rest || reading->attached);
}

static const char *take_value(struct reading *reading)
{
    if (reading->attached)
        return *reading->attached ? reading->attached : NULL;
    return *reading->next && strcmp(*reading->next, "--") != 0 ? *reading->next++ : NULL;
}

static int read_own(struct reading *reading, const struct flag *flag)
{
    if (!flag->placeholder && reading->attached)
        return flags_refuse(reading->usage, "--%s takes no value", flag->name);
    *flag->value = flag->placeholder ? take_value(reading) : "";
    return *flag->value
               ? GO_ON
               : flags_refuse(reading->usage, "--%s needs a %s", flag->name, flag->placeholder);
}

static int read_variable(struct reading *reading, const struct option *option)
{
    bool is_bare = option->type == OPTION_SWITCH && !reading->attached;
    const char *value = is_bare ? "1" : take_value(reading);
    if (!value)
        return flags_refuse(reading->usage, "--%s needs %s", option->flag, option->expected);
    if (!options_accept(option, value))
        return flags_refuse(reading->usage, "--%s=%s: expected %s", option->flag, value,
                            option->expected);
    if (setenv(option->variable, value, 1) == 0)
        return GO_ON;
    perror(reading->usage->command);
    return 1;
}

static int read_flag(struct reading *reading)
{
    const struct usage *usage = reading->usage;
    if (is_flag(reading, "help", 'h') && !reading->attached) {
        flags_print_help(usage, stdout);
        return fflush(stdout) != 0;
    }
    if (is_flag(reading, "version", 'V') && !reading->attached) {
        puts("ktune " KTUNE_VERSION);
        return fflush(stdout) != 0;
    }
    for (const struct flag *flag = usage->flags; flag && flag->name; flag++)
        if (is_flag(reading, flag->name, flag->letter))
            return read_own(reading, flag);
    for (const struct option *option = option_table; option->variable; option++)
        if (is_flag(reading, option->flag, 0))
            return read_variable(reading, option);
    return flags_refuse(usage, "unknown option '%s'", reading->word);
}

char **flags_read(const struct usage *usage, char **argv, const char *missing, int *status)
{
    struct reading reading = {.usage = usage, .next = argv + 1};
    while (*reading.next && **reading.next == '-') {
        reading.word = *reading.next++;
        if (strcmp(reading.word, "--") == 0)
            break;
        *status = read_flag(&reading);
        if (*status != GO_ON)
            return NULL;
    }
    *status = *reading.next ? 0 : flags_refuse(usage, "no %s is given", missing);
    return *reading.next ? reading.next : NULL;
}

int flags_finish(const struct usage *usage, int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "%s: standard output: %s\n", usage->command, strerror(errno));
    return 1;
}

bool flags_read_number(const struct usage *usage, const struct flag *flag, unsigned most,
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
    int status = FLAGS_GO_ON;
    for (bool flags_ended = false;; room--) {
        word = flags_ended ? word + 1 : flags_read(usage, word, "operand", &status);
        if (!word)
            return status;
        *operands = word < end ? *word : NULL;
        if (!*operands++)
            return FLAGS_GO_ON;
        if (!room)
            return flags_refuse(usage, "unexpected argument '%s'", *word);
        flags_ended |= strcmp(word[-1], "--") == 0;
    }
}

/* flags_read wants an operand after the flags, so a copy of the words ends with an empty one. */
int flags_read_with_operands(const struct usage *usage, int argc, char **argv, size_t most_operands)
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
