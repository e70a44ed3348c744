#include "transports/tcp/format.h"

#include <string.h>

static const char magic[16] = "HANGAR-TCP-BTL";

struct tcp_hello tcp_hello_make(const struct world_place *place, int32_t to,
                                struct tcp_introduction introduction, enum tcp_verdict verdict)
{
    struct tcp_hello hello = {
        .from = place->rank, .to = (uint32_t)to, .introduction = introduction, .verdict = verdict};
    memcpy(hello.magic, magic, sizeof(magic));
    memcpy(hello.secret, place->board->job.secret, JOB_SECRET_BYTES);
    return hello;
}

bool tcp_hello_is_ours(const struct tcp_hello *hello, const struct world_place *place)
{
    const struct tcp_introduction *given = &hello->introduction;
    return job_admits(&place->board->job, hello->secret, hello->from) &&
           memcmp(hello->magic, magic, sizeof(magic)) == 0 && given->link < TCP_MAX_LINKS &&
           given->link_count >= 1 && given->link_count <= TCP_MAX_LINKS && given->attempt >= 1 &&
           given->attempt <= TCP_MAX_DIAL_ATTEMPTS;
}
