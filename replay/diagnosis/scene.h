/* A stopped job, while its result is being put together. */
#ifndef HANGAR_DIAGNOSIS_SCENE_H
#define HANGAR_DIAGNOSIS_SCENE_H

#include "replay/diagnosis/snapshot.h"
#include "replay/diagnosis/stacks.h"
#include "replay/diagnosis/text.h"

struct scene {
    const struct board *board;
    const struct ending *ending;
    struct snapshot snapshot;
    struct stacks stacks;
    json_t *result;
    json_t **entries; /* For each thread of the snapshot, its entry in `waits`, or NULL. */
};

/* ---- waits.c ---- */

/* Adds `waits`: the stuck threads, or with `everyone` all of the program's. */
void scene_add_waits(struct scene *scene, bool everyone);

/* Gives `entry` the thread's place and stack, and adds its whole stack to `full_stacks`. */
void scene_locate_thread(struct scene *scene, json_t *entry, uint32_t rank,
                         const struct board_thread *thread);

/* Gives `entry` the peer, tag, communicator and size of an operation. */
void scene_describe_message(struct scene *scene, json_t *entry,
                            const struct wait_operation *operation);

/* ---- clues.c ---- */

/* Adds near misses, queued messages, pools and queues. */
void scene_add_notes(struct scene *scene);

/* Adds undeliverable data and broken links. */
void scene_add_links(struct scene *scene);

/* Adds what the watcher took for granted. */
void scene_add_assumptions(struct scene *scene);

/* ---- shortages.c ---- */

void scene_add_shortages(struct scene *scene);

/* ---- findings.c ---- */

/* Adds `engine_stack_bytes`, and `findings` and `leaking_pools` if there are any. */
void scene_add_findings(struct scene *scene);
void scene_add_finding(struct scene *scene, uint32_t rank, const struct board_finding *record);

/* ---- collectives.c ---- */

/* Adds a finding for each communicator whose members disagree. */
void scene_compare_collectives(struct scene *scene);

/* ---- cause.c ---- */

/* After the above: says what the threads in `waits` are held up by, and adds `cycle` or
 * `awaited_rank`. Unless they are `stuck`, only a rank that others wait on is worth naming. */
void scene_explain_waits(struct scene *scene, bool stuck, struct text *cause);

#endif
