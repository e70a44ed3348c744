/* Lays a result out for a terminal, with less and less detail until it fits one screen. */
#include <inttypes.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/fold.h"

enum {
    SCREEN_LINES = 24,
    SCREEN_COLUMNS = 100,
    ENTRY_INDENT = 2,
    DETAIL_INDENT = 6,
    RANK_RUNS = 6
};

struct detail {
    size_t waits, clues; /* Wordings shown of `waits`, and of each other list. */
    size_t operations, frames;
    bool full;
};

struct page {
    const json_t *result;
    struct detail detail;
    struct text text;
    size_t lines;
    bool cut; /* Something was left out. */
};

struct section {
    const char *list, *title;
    phrase_fn *phrase;
    bool only_in_full;
};

static void end_line(struct page *page)
{
    text_break(&page->text);
    page->lines++;
}

/* How much of a line goes on this row: up to a space, unless one word is wider than the row. */
static size_t row_length(const char *line, size_t length, size_t width)
{
    if (length <= width) {
        return length;
    }
    const char *space = memrchr(line, ' ', width + 1);
    return space != NULL && space > line ? (size_t)(space - line) : strcspn(line + 1, " \n") + 1;
}

/* Adds text that may hold several lines, and empties it. Rows after the first get `hang`. */
static void add_wrapped(struct page *page, struct text *text, int indent, int hang)
{
    const char *next = text_string(text);
    for (const char *end = next + strcspn(next, "\n"); *next != '\0';) {
        end = next <= end ? end : next + strcspn(next, "\n");
        size_t length = row_length(next, (size_t)(end - next), (size_t)(SCREEN_COLUMNS - indent));
        text_add(&page->text, "%*s%.*s", indent, "", (int)length, next);
        end_line(page);
        next += length + (next[length] != '\0');
        indent = hang;
    }
    text_clear(text);
}

static void add_paragraph(struct page *page, const char *label, const char *words, int indent)
{
    struct text text = {0};
    if (words[0] != '\0') {
        text_add(&text, "%s%s", label, words);
        add_wrapped(page, &text, indent, indent == 0 ? 0 : DETAIL_INDENT);
    }
}

static struct style page_style(const struct page *page)
{
    return (struct style){.rank_count = field_integer(page->result, "ranks"),
                          .operation_limit = page->detail.operations,
                          .frame_limit = page->detail.frames,
                          .full = page->detail.full};
}

static void add_group(struct page *page, const char *wording, const json_t *ranks)
{
    struct text text = {0};
    phrase_ranks(&text, ranks, page->detail.full ? SIZE_MAX : RANK_RUNS);
    text_add(&text, "%s", wording[0] == ',' ? "" : ": ");
    for (const char *line = wording; *line != '\0';) {
        size_t length = strcspn(line, "\n");
        text_add(&text, "%.*s", (int)length, line);
        text_break(&text);
        line += length + (line[length] != '\0');
    }
    add_wrapped(page, &text, ENTRY_INDENT, DETAIL_INDENT);
}

static void add_section(struct page *page, const struct section *section, size_t limit)
{
    const json_t *entries = json_object_get(page->result, section->list);
    json_t *groups = fold_entries(entries, section->phrase, page_style(page), limit);
    size_t count = json_object_size(groups);
    if (count > 0) {
        add_paragraph(page, "", section->title, 0);
    }
    size_t shown = 0;
    const char *wording;
    const json_t *ranks;
    json_object_foreach (groups, wording, ranks) {
        if (shown++ < limit) {
            add_group(page, wording, ranks);
        }
    }
    if (count > limit) {
        text_add(&page->text, "  ... and %zu more", count - limit);
        end_line(page);
        page->cut = true;
    }
    json_decref(groups);
}

static void add_thread_name(struct text *text, const json_t *entry)
{
    if (field_has(entry, "service")) {
        text_add(text, ", Hangar's %s thread:", field_string(entry, "service"));
    } else {
        text_add(text, ", thread %" PRId64 ":", field_integer(entry, "thread"));
    }
}

static void phrase_thread_wait(struct text *text, const json_t *entry, const struct style *style)
{
    add_thread_name(text, entry);
    text_add(text, " ");
    phrase_wait(text, entry, style);
}

static void phrase_thread_stack(struct text *text, const json_t *entry, const struct style *style)
{
    add_thread_name(text, entry);
    phrase_stack(text, entry, style);
}

static void phrase_heartbeat(struct text *text, const json_t *entry, const struct style *style)
{
    (void)style;
    add_thread_name(text, entry);
    text_add(text, " only wakes and sleeps, and will not supply the missing call");
}

static bool has_threads(const json_t *waits)
{
    for (size_t i = 0; i < json_array_size(waits); i++) {
        if (field_integer(json_array_get(waits, i), "thread") != 0) {
            return true;
        }
    }
    return false;
}

static void add_lists(struct page *page)
{
    static const struct section clues[] = {
        {"near_misses", "Near misses:", phrase_near_miss, false},
        {"out_of_order", "Held until an earlier message arrives:", phrase_message, false},
        {"undeliverable", "Undeliverable:", phrase_undeliverable, false},
        {"broken_links", "Broken links:", phrase_broken_link, false},
        {"shortages", "Shortages:", phrase_shortage, false},
        {"pools", "Pools:", phrase_pool, false},
        {"queues", "Pending queues:", phrase_queue, false},
        {"heartbeats", "Assumed (--patience SECONDS waits longer):", phrase_heartbeat, false},
        {"unexpected", "Arrived, and no receive fits:", phrase_message, true},
        {"posted", "Receives that nothing has matched:", phrase_message, true},
        {"full_stacks", "Whole stacks:", phrase_thread_stack, true},
    };
    const json_t *waits = json_object_get(page->result, "waits");
    if (json_array_size(waits) == 0 && !page->detail.full) {
        return;
    }
    struct section threads = {"waits", "", has_threads(waits) ? phrase_thread_wait : phrase_wait,
                              false};
    if (json_array_size(waits) > 0) {
        end_line(page);
        add_section(page, &threads, page->detail.waits);
        end_line(page);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(clues); i++) {
        if (page->detail.full || !clues[i].only_in_full) {
            add_section(page, &clues[i], page->detail.clues);
        }
    }
}

static void add_findings(struct page *page)
{
    static const struct section findings = {"findings", "Findings:", phrase_finding, false};
    static const struct section leaks = {"leaking_pools", "Growth:", phrase_growth, false};
    add_section(page, &findings, page->detail.clues);
    add_section(page, &leaks, page->detail.clues);
}

static void add_failure(struct page *page)
{
    add_paragraph(page, "recorded: ", field_string(page->result, "recorded"), ENTRY_INDENT);
    add_paragraph(page, "seen:     ", field_string(page->result, "seen"), ENTRY_INDENT);
    const json_t *stack = json_object_get(page->result, "stack");
    size_t count = json_array_size(stack);
    size_t shown = min_size(count, page->detail.full ? count : 2 * page->detail.frames);
    for (size_t i = 0; i < shown; i++) {
        const json_t *frame = json_array_get(stack, i);
        struct style style = page_style(page);
        struct text text = {0};
        text_add(&text, "#%zu %s%s", i, field_string(frame, "function"),
                 field_has(frame, "function") ? " at " : "");
        phrase_place(&text, frame, &style);
        add_wrapped(page, &text, ENTRY_INDENT, DETAIL_INDENT);
    }
    page->cut |= shown < count;
}

static void add_footer(struct page *page)
{
    const json_t *result = page->result;
    const json_t *hints = json_object_get(result, "hints");
    for (size_t i = 0; i < json_array_size(hints); i++) {
        const char *hint = json_string_value(json_array_get(hints, i));
        add_paragraph(page, "", hint != NULL ? hint : "", 0);
    }
    struct text text = {0};
    text_add_count(&text, field_integer(result, "ranks"), "rank");
    text_add(&text, " on %s, seed %" PRIu64 ", ", field_string(result, "world"),
             (uint64_t)field_integer(result, "seed"));
    text_add_count(&text, field_integer(result, "calls"), "MPI call");
    text_add(&text, ", %.4g %ss, digest %s", json_number_value(json_object_get(result, "seconds")),
             field_is(result, "world", "sim") ? "virtual " : "", field_string(result, "digest"));
    text_add(&text, "%s", page->cut ? "; --full shows the rest" : "");
    add_wrapped(page, &text, 0, 0);
}

static void lay_out(struct page *page)
{
    struct text text = {0};
    const char *kind = field_string(page->result, "kind");
    text_add(&text, "hangar: %s: %s", kind[0] != '\0' ? kind : "unknown ending",
             field_string(page->result, "cause"));
    add_wrapped(page, &text, 0, 0);
    add_failure(page);
    add_lists(page);
    add_findings(page);
    add_footer(page);
}

void diagnosis_print(const json_t *result, bool full, FILE *out)
{
    static const struct detail everything = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, true};
    static const struct detail screens[] = {
        {8, 4, 4, 6, false}, {6, 2, 2, 3, false}, {6, 2, 1, 0, false},
        {4, 1, 1, 0, false}, {2, 1, 1, 0, false},
    };
    struct page page = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(screens); i++) {
        text_clear(&page.text);
        page = (struct page){.result = result, .detail = full ? everything : screens[i]};
        page.cut = i > 0;
        lay_out(&page);
        if (full || page.lines <= SCREEN_LINES) {
            break;
        }
    }
    fputs(text_string(&page.text), out);
    text_clear(&page.text);
}
