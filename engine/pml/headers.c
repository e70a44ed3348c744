#include "engine/pml/headers.h"

#include <string.h>

enum {
    FIELD_HEADER,
    FIELD_PEER,
    FIELD_COMM,
    FIELD_TAG,
    FIELD_SEQUENCE,
    FIELD_LENGTH,
    FIELD_OFFSET
};

bool pml_header_parse(uint8_t tag, const void *data, size_t bytes, union pml_header *header)
{
    size_t header_bytes = pml_header_bytes(tag);
    if (header_bytes == 0 || bytes < header_bytes) {
        return false;
    }
    if (tag == HEADER_MATCH) { /* The commonest, at a size that needs no call. */
        memcpy(header, data, sizeof(header->match));
    } else {
        memcpy(header, data, header_bytes);
    }
    return header->type == tag;
}

void pml_header_fact(const union pml_header *header, int32_t peer, size_t payload_bytes,
                     int64_t fields[FACT_MAX_FIELDS])
{
    memset(fields, 0, FACT_MAX_FIELDS * sizeof(fields[0]));
    fields[FIELD_HEADER] = header->type;
    fields[FIELD_PEER] = peer;
    switch (header->type) {
    case HEADER_ACK:
        fields[FIELD_LENGTH] = (int64_t)header->ack.bytes;
        fields[FIELD_OFFSET] = (int64_t)header->ack.offset;
        break;
    case HEADER_FRAG:
        fields[FIELD_LENGTH] = (int64_t)payload_bytes;
        fields[FIELD_OFFSET] = (int64_t)header->frag.offset;
        break;
    case HEADER_PUT:
        fields[FIELD_LENGTH] = (int64_t)header->put.bytes;
        fields[FIELD_OFFSET] = (int64_t)header->put.offset;
        break;
    case HEADER_FIN:
        fields[FIELD_LENGTH] = header->fin.bytes;
        break;
    default:
        fields[FIELD_COMM] = header->match.context;
        fields[FIELD_TAG] = header->match.tag;
        fields[FIELD_SEQUENCE] = header->match.sequence;
        fields[FIELD_LENGTH] = (int64_t)pml_header_message_bytes(header, payload_bytes);
        fields[FIELD_OFFSET] = header->type == HEADER_MATCH ? 0 : (int64_t)payload_bytes;
    }
}
