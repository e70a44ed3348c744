/* Sends that wait for credits, receive buffers or registered memory, and who holds those. Each rank
 * has noted its own counts; here they are added up. */
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/scene.h"

/* What is registered is one stock, whichever queue it is wanted for. */
static uint64_t key_of(const struct board_stock *stock)
{
    uint64_t key = hash_mix(hash_mix(stock->kind, (uint32_t)stock->owner), (uint32_t)stock->user);
    return stock->kind == STOCK_REGISTERED_BYTES ? key : hash_mix(key, (uint32_t)stock->queue);
}

static void add_holding(json_t *holders, const struct board_note *note)
{
    json_t *entry = json_object();
    field_set_integer(entry, "rank", note->peer);
    field_set_bytes(entry, "how", note->text, sizeof(note->text));
    json_t *alike = NULL;
    for (size_t i = 0; i < json_array_size(holders) && alike == NULL; i++) {
        json_t *other = json_array_get(holders, i);
        if (field_integer(other, "rank") == note->peer &&
            field_is(other, "how", field_string(entry, "how"))) {
            alike = other;
        }
    }
    if (alike == NULL) {
        json_array_append(holders, alike = entry);
    }
    field_set_integer(alike, "count", field_integer(alike, "count") + note->count);
    json_decref(entry);
}

static void add_note(json_t *stock, const struct board_note *note)
{
    if (note->kind == NOTE_HOLDING) {
        add_holding(json_object_get(stock, "holders"), note);
        return;
    }
    if (note->limit >= 0) {
        field_set_integer(stock, "limit", note->limit);
    }
    if (note->count > 0) {
        field_set_integer(stock, "out", note->count);
    }
    field_set_bytes(stock, "parameter", note->parameter, sizeof(note->parameter));
    field_set_bytes(stock, "setting", note->name, sizeof(note->name));
}

static bool comes_before(const json_t *holder, const json_t *other)
{
    int64_t more = field_integer(holder, "count") - field_integer(other, "count");
    return more != 0 ? more > 0
                     : strcmp(field_string(holder, "how"), field_string(other, "how")) < 0;
}

/* Leaves the holders that hold something, largest first. */
static void settle(json_t *stock)
{
    const json_t *all = json_object_get(stock, "holders");
    json_t *holders = json_array();
    int64_t out = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *holder = json_array_get(all, i);
        size_t at = json_array_size(holders);
        while (at > 0 && comes_before(holder, json_array_get(holders, at - 1))) {
            at--;
        }
        if (field_integer(holder, "count") > 0) {
            json_array_insert(holders, at, holder);
            out += field_integer(holder, "count");
        }
    }
    json_object_set_new(stock, "holders", holders);
    if (!field_has(stock, "out")) {
        field_set_integer(stock, "out", out);
    }
}

static void add_shortage(struct scene *scene, uint32_t rank, const struct board_note *note,
                         json_t *stock)
{
    static const char *const resources[] = {"credits", "receive-buffers", "registered-memory"};
    if (note->stock.kind == STOCK_RECEIVE_BUFFERS &&
        (!field_has(stock, "limit") ||
         field_integer(stock, "out") < field_integer(stock, "limit"))) {
        return; /* There is room, so the sends are merely on their way. */
    }
    json_t *entry = json_object();
    field_set_integer(entry, "rank", rank);
    field_set_integer(entry, "peer", note->peer);
    field_set_string(entry, "resource", resources[note->stock.kind % ARRAY_LENGTH(resources)]);
    field_set_integer(entry, "queue", note->stock.queue);
    field_set_integer(entry, "waiting", note->count);
    json_object_update(entry, stock);
    field_append(scene->result, "shortages", entry);
}

enum pass {
    FIND_STOCKS,
    ADD_UP,
    REPORT
};

static void visit_notes(struct scene *scene, struct map *stocks, enum pass pass)
{
    const struct board *board = scene->board;
    for (uint32_t rank = 0; rank < scene->snapshot.rank_count; rank++) {
        board_for_each (struct board_note, note, board, board_rank(board, rank)->notes) {
            json_t *stock = map_get(stocks, key_of(&note->stock));
            if (pass == FIND_STOCKS && note->kind == NOTE_SHORTAGE && stock == NULL) {
                map_put(stocks, key_of(&note->stock), json_pack("{s[]}", "holders"));
            } else if (pass == ADD_UP && stock != NULL &&
                       (note->kind == NOTE_STOCK || note->kind == NOTE_HOLDING)) {
                add_note(stock, note);
            } else if (pass == REPORT && note->kind == NOTE_SHORTAGE) {
                add_shortage(scene, rank, note, stock);
            }
        }
    }
}

void scene_add_shortages(struct scene *scene)
{
    struct map stocks = {0};
    json_t *stock = NULL;
    visit_notes(scene, &stocks, FIND_STOCKS);
    visit_notes(scene, &stocks, ADD_UP);
    for (size_t cursor = 0; (stock = map_next(&stocks, &cursor)) != NULL;) {
        settle(stock);
    }
    visit_notes(scene, &stocks, REPORT);
    for (size_t cursor = 0; (stock = map_next(&stocks, &cursor)) != NULL;) {
        json_decref(stock);
    }
    map_clear(&stocks);
}
