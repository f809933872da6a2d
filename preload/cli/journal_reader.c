#include "preload/cli/journal_reader.h"

#include "preload/common/journal_format.h"
#include "preload/common/options.h"
#include "preload/common/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int journal_reader_open(struct journal_reader *journal, struct error *error)
{
    char *folder = journal->folder = paths_make_temporary(error);
    if (!folder)
        return -1;
    char *path = text_path(folder, JOURNAL_EVENTS);
    journal->events = path ? fopen(path, "w+e") : NULL;
    free(path);
    if (!journal->events || setenv(OPTIONS_JOURNAL, folder, 1) < 0)
        return error_set(error, "cannot write in %s: %s", folder, strerror(errno));
    return 0;
}

void journal_reader_close(struct journal_reader *journal)
{
    if (journal->events)
        fclose(journal->events);
    paths_remove_temporary(journal->folder);
    *journal = (struct journal_reader){0};
}

json_object *journal_read_record(FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    json_object *record = NULL;
    clearerr(file);
    for (ssize_t length; !record && (length = getline(&line, &capacity, file)) > 0;) {
        if (line[length - 1] != '\n') {
            fseek(file, -length, SEEK_CUR);
            break;
        }
        line[length - 1] = '\0';
        record = record_parse(line);
    }
    free(line);
    return record;
}
