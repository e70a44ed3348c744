/* OTF2, for Vampir and its kin. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "traces/export/archive.h"
#include "traces/export/export.h"
#include "traces/export/otf2_writer.h"

enum {
    BYTES_PER_GROUP_MEMBER = 10
};

static OTF2_ErrorCode keep_first_failure(void *first, const char *file, uint64_t line,
                                         const char *function, OTF2_ErrorCode code,
                                         const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS && *(OTF2_ErrorCode *)first == OTF2_SUCCESS) {
        *(OTF2_ErrorCode *)first = code;
    }
    return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    (void)context, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

static void free_table(struct otf2_table *table)
{
    map_clear(&table->numbers);
    free((void *)table->examples);
}

static void fill(OTF2_Archive *archive, const struct export_run *run)
{
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    struct otf2_writer writer = {.run = run, .archive = archive, .end_ns = run->end_ns};
    writer.location_count = run->lane_count + run->trace->header.rank_count + 1;
    writer.event_counts = memory_zeroed(writer.location_count, sizeof(uint64_t));
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_SetCreator(archive, "Hangar");
    OTF2_Archive_SetDescription(archive, export_run_times(run));
    otf2_write_events(&writer);
    otf2_write_definitions(&writer);
    free_table(&writer.regions);
    free_table(&writer.groups);
    free_table(&writer.comms);
    free_table(&writer.metrics);
    free(writer.event_counts);
}

/* A group of all ranks must fit in one chunk of definitions. */
static OTF2_ErrorCode write_draft(const struct export_run *run, const struct archive *staged)
{
    OTF2_ErrorCode failure = OTF2_SUCCESS;
    OTF2_Error_RegisterCallback(keep_first_failure, &failure);
    uint64_t group_bytes = (uint64_t)BYTES_PER_GROUP_MEMBER * run->trace->header.rank_count;
    OTF2_Archive *archive = OTF2_Archive_Open(
        staged->draft, staged->name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
        max_size(OTF2_CHUNK_SIZE_MIN, group_bytes), OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive != NULL) {
        fill(archive, run);
        OTF2_Archive_Close(archive);
    }
    OTF2_Error_RegisterCallback(NULL, NULL);
    return archive == NULL && failure == OTF2_SUCCESS ? OTF2_ERROR_INVALID : failure;
}

enum hangar_status export_otf2(struct export_run *run, const char *path, struct hangar_error *error)
{
    struct archive staged;
    enum hangar_status status = archive_open(&staged, path, error);
    if (status != HANGAR_OK) {
        return status;
    }
    OTF2_ErrorCode failure = write_draft(run, &staged);
    if (failure != OTF2_SUCCESS) {
        archive_discard(&staged);
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: %s", path,
                                OTF2_Error_GetDescription(failure));
    }
    return archive_commit(&staged, error);
}
