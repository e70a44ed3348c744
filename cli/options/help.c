/* The options of a command, as its --help lists them. */
#include "cli/options/table.h"

enum {
    HELP_COLUMN = 28
};

static void print_option(const struct option *option, FILE *out)
{
    int width = 0;
    for (size_t i = 0; i < OPTION_MOST_NAMES && option->names[i] != NULL; i++) {
        width += fprintf(out, "%s%s", i == 0 ? "  " : ", ", option->names[i]);
    }
    if (option->values != NULL) {
        width += fprintf(out, " %s", option->values);
    }
    bool fits = width + 2 <= HELP_COLUMN; /* The man page finds the meaning by two blanks. */
    fprintf(out, "%s%*s%s\n", fits ? "" : "\n", HELP_COLUMN - (fits ? width : 0), "",
            option->meaning);
}

void options_print_help(enum command_id command, FILE *out)
{
    const struct option *option = NULL;
    for (size_t row = 0; (option = option_at(row)) != NULL; row++) {
        if (option_applies(option, command) && option->meaning != NULL) {
            print_option(option, out);
        }
    }
    if ((command & COMMAND_RUN) != 0) {
        fputs("\nEvery other flag of Open MPI's mpirun is accepted too.\n", out);
    }
}
