/* Between text and libyaml's nodes. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "sim/net/spec/reader.h"

/* For an error in the encoding libyaml gives only an offset. */
static size_t line_at(const char *bytes, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        line += bytes[i] == '\n';
    }
    return line;
}

/* A likely cause that libyaml's message hides. It often notices one a line late. */
static const char *find_hint(const char *bytes, size_t length, size_t problem_line)
{
    static const struct {
        const char *text, *hint;
    } hints[] = {
        {"\u00a0", "; there is a no-break space here or on the line before"},
        {"```", "; remove the Markdown fence"},
        {"\t", "; YAML is indented with spaces, and there is a tab here or on the line before"},
    };
    for (size_t hint = 0; hint < ARRAY_LENGTH(hints); hint++) {
        for (size_t i = 0, line = 1; i < length && line <= problem_line;
             line += bytes[i++] == '\n') {
            if (line + 1 >= problem_line &&
                strncmp(bytes + i, hints[hint].text, strlen(hints[hint].text)) == 0) {
                return hints[hint].hint;
            }
        }
    }
    return "";
}

static bool reject_syntax(struct reader *reader, const yaml_parser_t *parser, const char *bytes,
                          size_t length)
{
    const char *problem = parser->problem != NULL ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        return spec_fail(reader->spec, reader->error, line_at(bytes, parser->problem_offset),
                         "%s; save the file as UTF-8 text", problem);
    }
    size_t line = parser->problem_mark.line + 1;
    const char *hint = parser->error == YAML_SCANNER_ERROR ? find_hint(bytes, length, line) : "";
    if (hint[0] != '\0' || parser->context == NULL) {
        return spec_fail(reader->spec, reader->error, line, "%s%s", problem, hint);
    }
    return spec_fail(reader->spec, reader->error, line, "%s %s from line %zu", problem,
                     parser->context, parser->context_mark.line + 1);
}

/* A closing `---` starts a document with nothing in it. */
static bool rest_is_empty(struct reader *reader, yaml_parser_t *parser)
{
    bool is_empty = true;
    bool has_more = true;
    yaml_document_t next;
    while (is_empty && has_more && yaml_parser_load(parser, &next)) {
        const yaml_node_t *root = yaml_document_get_root_node(&next);
        has_more = root != NULL;
        if (has_more && (root->type != YAML_SCALAR_NODE || node_text(root)[0] != '\0')) {
            is_empty = reader_fail(reader, root, "a second document; a file may hold only one");
        }
        yaml_document_delete(&next);
    }
    return is_empty && !has_more;
}

bool document_parse(struct reader *reader, const char *bytes, size_t length)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)bytes, length);
    bool is_good = yaml_parser_load(&parser, &reader->document) && rest_is_empty(reader, &parser);
    if (parser.error != YAML_NO_ERROR) {
        reject_syntax(reader, &parser, bytes, length);
    }
    yaml_parser_delete(&parser);
    return is_good && (yaml_document_get_root_node(&reader->document) != NULL ||
                       spec_fail(reader->spec, reader->error, 1, "the file describes nothing"));
}

static void write_node(struct reader *reader, const yaml_node_t *node, FILE *out);

static void write_mapping(const struct section *section, FILE *out)
{
    const yaml_node_t *key = NULL;
    const yaml_node_t *value = NULL;
    const char *separator = "";
    fputs("{", out);
    bool is_top = section->node == yaml_document_get_root_node(&section->reader->document);
    for (size_t cursor = 0; section_next(section, &cursor, &key, &value);) {
        if (!is_top || strcmp(node_text(key), "mca") != 0) {
            fprintf(out, "%s%s: ", separator, node_text(key));
            write_node(section->reader, value, out);
            separator = ", ";
        }
    }
    fputs("}", out);
}

/* No value that has passed the checks holds a line break. */
static void write_scalar(const char *text, FILE *out)
{
    if (strpbrk(text, ":,'\"#[]{}&*!|>%@`?") == NULL && text[0] != '-' && text[0] != ' ') {
        fputs(text, out);
        return;
    }
    fputc('\'', out);
    for (; *text != '\0'; text++) {
        fprintf(out, *text == '\'' ? "'%c" : "%c", *text);
    }
    fputc('\'', out);
}

static void write_node(struct reader *reader, const yaml_node_t *node, FILE *out)
{
    if (node->type == YAML_MAPPING_NODE) {
        write_mapping(&(struct section){reader, node}, out);
    } else if (node->type == YAML_SEQUENCE_NODE) {
        const yaml_node_t *item = NULL;
        fputs("[", out);
        for (size_t i = 0; (item = reader_item(reader, node, i)) != NULL; i++) {
            fputs(i > 0 ? ", " : "", out);
            write_node(reader, item, out);
        }
        fputs("]", out);
    } else {
        write_scalar(node_text(node), out);
    }
}

char *document_to_line(struct reader *reader)
{
    char *line = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&line, &length);
    if (out == NULL) {
        abort();
    }
    write_node(reader, yaml_document_get_root_node(&reader->document), out);
    fclose(out);
    return line;
}
