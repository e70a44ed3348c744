/* hangar-mpicc and hangar-mpicxx. The build gives WRAPPER_NAME, the WRAPPER_VARIABLE that may name
 * another compiler, and the default WRAPPER_COMPILER. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/support/layout.h"
#include "engine/base/memory.h"

enum part {
    PART_COMPILER = 1,
    PART_COMPILE = 2,
    PART_USER = 4,
    PART_LINK = 8,
    PART_ALL = 15,
};

/* The questions that build systems put to Open MPI's and MPICH's wrappers. */
static const struct {
    const char *flag;
    unsigned parts;
} queries[] = {
    {"-show", PART_ALL},
    {"-showme", PART_ALL},
    {"-showme:compile", PART_COMPILE},
    {"-showme:link", PART_LINK},
    {"-showme:command", PART_COMPILER},
    {"-compile-info", PART_ALL & ~PART_LINK},
    {"-compile_info", PART_ALL & ~PART_LINK},
    {"-link-info", PART_ALL},
    {"-link_info", PART_ALL},
};

struct line {
    char **words; /* NULL-terminated. */
    size_t count;
};

static void add(struct line *line, const char *prefix, const char *word)
{
    size_t bytes = strlen(prefix) + strlen(word) + 1;
    line->words = memory_resize((void *)line->words, line->count + 2, sizeof(char *));
    line->words[line->count] = memory_alloc(bytes);
    snprintf(line->words[line->count++], bytes, "%s%s", prefix, word);
    line->words[line->count] = NULL;
}

/* With one dash or two. */
static bool is_flag(const char *word, const char *flag)
{
    return strcmp(word + (strncmp(word, "--", 2) == 0), flag) == 0;
}

/* The parts that a query asks for; 0 for any other word. */
static unsigned query_of(const char *word)
{
    for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
        if (is_flag(word, queries[i].flag)) {
            return queries[i].parts;
        }
    }
    return 0;
}

static bool stops_before_linking(const char *word)
{
    static const char *const flags[] = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        if (strcmp(word, flags[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* The variable may hold several words, such as "ccache gcc". */
static void add_compiler(struct line *line)
{
    const char *chosen = getenv(WRAPPER_VARIABLE);
    char *copy = chosen != NULL ? memory_copy_text(chosen) : NULL;
    for (char *rest = copy, *word = NULL; (word = strsep(&rest, " \t")) != NULL;) {
        if (word[0] != '\0') {
            add(line, "", word);
        }
    }
    free(copy);
    if (line->count == 0) {
        add(line, "", WRAPPER_COMPILER);
    }
}

static struct line compose(unsigned parts, char **arguments)
{
    struct line line = {0};
    if (parts & PART_COMPILER) {
        add_compiler(&line);
    }
    if (parts & PART_COMPILE) {
        /* A diagnosis names the line of each call, which a tail call would hide. */
        add(&line, "-I", layout_path("include/hangar").text);
        add(&line, "", "-g");
        add(&line, "", "-fno-optimize-sibling-calls");
    }
    for (char **word = arguments; (parts & PART_USER) && *word != NULL; word++) {
        if (query_of(*word) == 0) {
            add(&line, "", *word);
        }
    }
    if (parts & PART_LINK) {
        struct path libraries = layout_path("lib/hangar/host");
        add(&line, "-L", libraries.text);
        add(&line, "-Wl,-rpath,", libraries.text);
        add(&line, "", "-Wl,--enable-new-dtags");
        add(&line, "", "-lmpich");
    }
    return line;
}

static void show(const struct line *line)
{
    for (size_t i = 0; i < line->count; i++) {
        const char *quote = strpbrk(line->words[i], " \t") != NULL ? "\"" : "";
        printf("%s%s%s%s", quote, line->words[i], quote, i + 1 < line->count ? " " : "\n");
    }
}

int main(int argc, char **argv)
{
    unsigned shown = 0;
    bool compiles_only = false;
    bool has_input = false; /* Without one, as in `-v`, a library would make the compiler link. */
    for (int i = 1; i < argc; i++) {
        if (is_flag(argv[i], "-showme:version")) {
            puts(WRAPPER_NAME ": Hangar " HANGAR_VERSION);
            return 0;
        }
        shown |= query_of(argv[i]);
        compiles_only = compiles_only || stops_before_linking(argv[i]);
        has_input = has_input || argv[i][0] != '-' || argv[i][1] == '\0' || argv[i][1] == 'l';
    }
    unsigned parts = shown != 0 ? shown : PART_ALL;
    if (parts == PART_ALL && (compiles_only || (shown == 0 && !has_input))) {
        parts &= ~PART_LINK;
    }
    struct line line = compose(parts, argv + 1);
    if (shown != 0) {
        show(&line);
    } else if (line.count > 0) {
        execvp(line.words[0], line.words);
        fprintf(stderr, "%s: cannot run %s: %s; %s can name another compiler\n", WRAPPER_NAME,
                line.words[0], strerror(errno), WRAPPER_VARIABLE);
    }
    for (size_t i = 0; i < line.count; i++) {
        free(line.words[i]);
    }
    free((void *)line.words);
    return shown != 0 ? 0 : 127;
}
