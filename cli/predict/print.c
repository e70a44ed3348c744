/* A prediction, for a reader. */
#include <inttypes.h>
#include <string.h>

#include "cli/predict/predict.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"

enum {
    MOST_RANKS = 8,
    MOST_ITEMS = 5
};

struct amount {
    char text[32];
};

static struct amount as_time(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds > 0 && seconds < 1 && unit + 1 < ARRAY_LENGTH(units); unit++) {
        seconds *= 1000;
    }
    struct amount amount = {"0"};
    if (seconds > 0) {
        snprintf(amount.text, sizeof(amount.text), seconds < 1000 ? "%.4g %s" : "%.0f %s", seconds,
                 units[unit]);
    }
    return amount;
}

static struct amount as_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < ARRAY_LENGTH(units); unit++) {
        bytes /= 1024;
    }
    struct amount amount = {"0"};
    if (bytes > 0) {
        snprintf(amount.text, sizeof(amount.text), "%.4g %s", bytes, units[unit]);
    }
    return amount;
}

static struct amount as_count(double count)
{
    struct amount amount;
    snprintf(amount.text, sizeof(amount.text), "%.6g", (double)(int64_t)(count * 10 + 0.5) / 10);
    return amount;
}

struct column {
    const char *title, *field;
    struct amount (*format)(double value);
};

static const struct column time_columns[] = {
    {"compute", "compute_seconds", as_time},
    {"transfer", "transfer_seconds", as_time},
    {"waiting", "waiting_seconds", as_time},
    {"no credit", "credit_seconds", as_time},
    {"no pool", "pool_seconds", as_time},
    {"connecting", "connect_seconds", as_time},
    {0},
};

static const struct column memory_columns[] = {
    {"connections", "connections", as_count}, {"queue pairs", "queue_pairs", as_count},
    {"pinned", "pinned_bytes", as_size},      {"buffers", "buffer_bytes", as_size},
    {"heap", "heap_bytes", as_size},          {0},
};

enum statistic {
    LEAST,
    MEAN,
    MOST,
    STATISTIC_COUNT
};

static double number(const json_t *object, const char *field)
{
    return json_number_value(json_object_get(object, field));
}

static double over_ranks(const json_t *ranks, const char *field, enum statistic statistic)
{
    double found[STATISTIC_COUNT] = {number(json_array_get(ranks, 0), field), 0, 0};
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        double value = number(json_array_get(ranks, i), field);
        found[LEAST] = value < found[LEAST] ? value : found[LEAST];
        found[MEAN] += value / (double)json_array_size(ranks);
        found[MOST] = value > found[MOST] ? value : found[MOST];
    }
    return found[statistic];
}

static void print_ranks(const char *title, const struct column *columns, const json_t *ranks,
                        bool each, FILE *out)
{
    static const char *const statistics[] = {"least", "mean", "most"};
    fprintf(out, "\n%-12s", title);
    for (const struct column *column = columns; column->title != NULL; column++) {
        fprintf(out, " %11s", column->title);
    }
    for (size_t row = 0; row < (each ? json_array_size(ranks) : STATISTIC_COUNT); row++) {
        (void)(each ? fprintf(out, "\n  rank %-5zu", row)
                    : fprintf(out, "\n  %-10s", statistics[row]));
        for (const struct column *column = columns; column->title != NULL; column++) {
            double value = each ? number(json_array_get(ranks, row), column->field)
                                : over_ranks(ranks, column->field, row);
            fprintf(out, " %11s", column->format(value).text);
        }
    }
    fputc('\n', out);
}

static void print_headline(const json_t *measured, FILE *out)
{
    const json_t *ranks = json_object_get(measured, "ranks");
    double life = over_ranks(ranks, "seconds", MEAN);
    fprintf(out, "Predicted time: %s, for %" PRId64 " messages and %s.\n",
            as_time(number(measured, "seconds")).text, field_integer(measured, "messages"),
            as_size(number(measured, "bytes")).text);
    if (life > 0) {
        fprintf(out,
                "The mean rank computes for %.0f%% of its time, transfers for %.0f%% and waits for "
                "%.0f%%.\n",
                100 * over_ranks(ranks, "compute_seconds", MEAN) / life,
                100 * over_ranks(ranks, "transfer_seconds", MEAN) / life,
                100 * over_ranks(ranks, "waiting_seconds", MEAN) / life);
    }
}

static void print_calls(const json_t *measured, FILE *out)
{
    const json_t *calls = json_object_get(measured, "calls");
    double rank_count = (double)json_array_size(json_object_get(measured, "ranks"));
    fprintf(out, "\n%-36s %11s %11s\n", "Longest calls of the mean rank", "time", "calls");
    for (size_t i = 0; i < min_size(json_array_size(calls), MOST_ITEMS); i++) {
        const json_t *call = json_array_get(calls, i);
        if (i == 0 || number(call, "seconds") > 0) {
            fprintf(out, "  %-34s %11s %11s\n", field_string(call, "name"),
                    as_time(number(call, "seconds") / rank_count).text,
                    as_count(number(call, "count") / rank_count).text);
        }
    }
}

static void print_links(const json_t *links, FILE *out)
{
    int width = 36;
    for (size_t i = 0; i < min_size(json_array_size(links), MOST_ITEMS); i++) {
        width = (int)max_size(width, 2 + strlen(field_string(json_array_get(links, i), "name")));
    }
    if (json_array_size(links) > 0) {
        fprintf(out, "\n%-*s %11s %11s\n", width, "Busiest links", "busy", "carried");
    }
    for (size_t i = 0; i < min_size(json_array_size(links), MOST_ITEMS); i++) {
        const json_t *link = json_array_get(links, i);
        struct text name = {0};
        text_add(&name, "%s", field_string(link, "name"));
        fprintf(out, "  %-*s %10.1f%% %11s\n", width - 2, text_string(&name),
                100 * number(link, "utilisation"), as_size(number(link, "bytes")).text);
        text_clear(&name);
    }
}

void predict_print(const json_t *result, bool full, FILE *out)
{
    const json_t *measured = json_object_get(result, "measured");
    const json_t *ranks = json_object_get(measured, "ranks");
    bool each = full || json_array_size(ranks) <= MOST_RANKS;
    print_headline(measured, out);
    print_ranks("Time", time_columns, ranks, each, out);
    print_ranks("Peak memory", memory_columns, ranks, each, out);
    print_calls(measured, out);
    print_links(json_object_get(measured, "links"), out);
    fputs("\nAssumptions\n", out);
    const char *matter = NULL;
    const json_t *sentence = NULL;
    json_object_foreach (json_object_get(result, "assumptions"), matter, sentence) {
        fprintf(out, "  %-12s %s\n", matter, json_string_value(sentence));
    }
}
