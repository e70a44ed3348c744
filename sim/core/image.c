#include "sim/core/image.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "sim/core/base.h"
#include "sim/core/sanitizer.h"

/* Above this size it is quicker to move pages than to copy them. */
#define MAX_COPIED_BYTES (400 * SIM_KIB)
/* The kernel moves whole page tables between addresses that agree modulo this. */
#define PAGE_TABLE_SPAN_BYTES (2048 * SIM_KIB)

struct region {
    char *address;
    size_t bytes;
    bool is_remapped;
    char **first_pages; /* What a new image holds, page by page; NULL for zeroes. */
};

struct sim_image {
    size_t region_count;
    char *parked[]; /* One for each region. Those that are copied follow in the same block. */
};

static struct region *regions;
static size_t region_count, region_capacity;
static size_t copied_bytes;
static struct sim_image *resident;

static size_t page_length(size_t bytes, size_t offset)
{
    return sim_min(SIM_PAGE_BYTES, bytes - offset);
}

static void copy_globals(void *to, const void *from, size_t bytes)
{
    if (sim_sanitized) {
        sim_sanitizer_copy_unchecked(to, from, bytes);
    } else {
        memcpy(to, from, bytes);
    }
}

static bool is_zero(const char *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

static void move_pages(void *from, void *to, size_t bytes)
{
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP;
    if (SIM_REAL(mremap)(from, bytes, bytes, flags, to) == MAP_FAILED) {
        sim_refuse("cannot switch %zu bytes of global variables: %s", bytes, strerror(errno));
    }
}

/* The loader maps part of a segment from its file, but only one anonymous mapping can move. */
static void make_anonymous(const struct region *region)
{
    char *copy = sim_map(region->bytes);
    for (size_t offset = 0; offset < region->bytes; offset += SIM_PAGE_BYTES) {
        if (sim_sanitized || !is_zero(region->address + offset, SIM_PAGE_BYTES)) {
            copy_globals(copy + offset, region->address + offset, SIM_PAGE_BYTES);
        }
    }
    move_pages(copy, region->address, region->bytes);
    SIM_REAL(munmap)(copy, region->bytes);
}

/* `region` lies `skipped` bytes into the memory that `values` describes. */
static void add_region(struct region region, size_t skipped, const char *values, size_t value_bytes)
{
    if (region.bytes == 0) {
        return;
    }
    size_t known_bytes = sim_min(region.bytes, value_bytes - sim_min(skipped, value_bytes));
    region.first_pages = sim_alloc((region.bytes / SIM_PAGE_BYTES + 1) * sizeof(char *));
    for (size_t offset = 0; offset < known_bytes; offset += SIM_PAGE_BYTES) {
        const char *page = values + skipped + offset;
        size_t length = page_length(known_bytes, offset);
        if (!is_zero(page, length)) {
            char *copy = sim_alloc(page_length(region.bytes, offset));
            region.first_pages[offset / SIM_PAGE_BYTES] = memcpy(copy, page, length);
        }
    }
    if (region.is_remapped) {
        make_anonymous(&region);
    } else {
        copied_bytes += region.bytes;
    }
    regions = sim_grow(regions, &region_capacity, region_count, sizeof *regions);
    regions[region_count++] = region;
}

void sim_image_add(void *address, size_t bytes, const void *first_values, size_t first_bytes)
{
    if (sim_image_covers(address)) {
        return;
    }
    char *start = address;
    size_t head = bytes;
    size_t pages = 0;
    if (bytes > MAX_COPIED_BYTES) {
        head = sim_round_up((uintptr_t)start, SIM_PAGE_BYTES) - (uintptr_t)start;
        pages = sim_round_down(bytes - head, SIM_PAGE_BYTES);
    }
    size_t tail_offset = head + pages;
    add_region((struct region){.address = start, .bytes = head}, 0, first_values, first_bytes);
    add_region((struct region){.address = start + head, .bytes = pages, .is_remapped = true}, head,
               first_values, first_bytes);
    add_region((struct region){.address = start + tail_offset, .bytes = bytes - tail_offset},
               tail_offset, first_values, first_bytes);
}

void sim_image_add_variable(void *address, size_t bytes)
{
    sim_image_add(address, bytes, address, bytes);
}

static char *map_parking(const struct region *region)
{
    char *space = sim_map(region->bytes + PAGE_TABLE_SPAN_BYTES);
    return space + ((uintptr_t)region->address - (uintptr_t)space) % PAGE_TABLE_SPAN_BYTES;
}

static void fill_with_first_values(const struct region *region, char *parked)
{
    for (size_t offset = 0; offset < region->bytes; offset += SIM_PAGE_BYTES) {
        const char *page = region->first_pages[offset / SIM_PAGE_BYTES];
        if (page != NULL) {
            memcpy(parked + offset, page, page_length(region->bytes, offset));
        }
    }
}

struct sim_image *sim_image_create(void)
{
    size_t header_bytes = sizeof(struct sim_image) + region_count * sizeof(char *);
    struct sim_image *image = sim_alloc(header_bytes + copied_bytes);
    image->region_count = region_count;
    char *next_copy = (char *)image + header_bytes;
    for (size_t i = 0; i < region_count; i++) {
        if (regions[i].is_remapped) {
            image->parked[i] = map_parking(&regions[i]);
        } else {
            image->parked[i] = next_copy;
            next_copy += regions[i].bytes;
        }
        fill_with_first_values(&regions[i], image->parked[i]);
    }
    return image;
}

struct sim_image *sim_image_adopt(void)
{
    resident = sim_image_create();
    return resident;
}

void sim_image_destroy(struct sim_image *image)
{
    for (size_t i = 0; i < image->region_count; i++) {
        if (regions[i].is_remapped) {
            SIM_REAL(munmap)(image->parked[i], regions[i].bytes);
        }
    }
    if (resident == image) {
        resident = NULL;
    }
    free(image);
}

static void transfer(const struct region *region, char *from, char *to)
{
    if (region->is_remapped) {
        move_pages(from, to, region->bytes);
    } else {
        copy_globals(to, from, region->bytes);
    }
}

void sim_image_activate(struct sim_image *image)
{
    if (image == resident) {
        return;
    }
    for (size_t i = 0; i < region_count; i++) {
        if (resident != NULL) {
            transfer(&regions[i], regions[i].address, resident->parked[i]);
        }
        transfer(&regions[i], image->parked[i], regions[i].address);
    }
    resident = image;
}

bool sim_image_covers(const void *address)
{
    for (size_t i = 0; i < region_count; i++) {
        if ((uintptr_t)address - (uintptr_t)regions[i].address < regions[i].bytes) {
            return true;
        }
    }
    return false;
}

/* Where an image keeps `address` now. Lowers `*bytes` to what is contiguous there. */
static char *locate(const struct sim_image *image, const char *address, size_t *bytes)
{
    for (size_t i = 0; image != resident && i < region_count; i++) {
        size_t offset = (uintptr_t)address - (uintptr_t)regions[i].address;
        if (offset < regions[i].bytes) {
            *bytes = sim_min(*bytes, regions[i].bytes - offset);
            return image->parked[i] + offset;
        }
    }
    return (char *)address;
}

void sim_image_read(const struct sim_image *image, void *to, const void *address, size_t bytes)
{
    if (sim_sanitized) {
        sim_sanitizer_check(address, bytes, false);
    }
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = bytes - done;
        const char *from = locate(image, (const char *)address + done, &piece);
        memcpy((char *)to + done, from, piece);
    }
}

void sim_image_write(const struct sim_image *image, void *address, const void *from, size_t bytes)
{
    if (sim_sanitized) {
        sim_sanitizer_check(address, bytes, true);
    }
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = bytes - done;
        char *to = locate(image, (char *)address + done, &piece);
        memcpy(to, (const char *)from + done, piece);
    }
}
