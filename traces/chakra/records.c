#include "traces/chakra/records.h"

#include "base/units.h"
#include "traces/reading/reader.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    VARINT_MORE = 0x80,
    VARINT_BITS = 7,
    RECORDS_PER_REPORT = 4096,
    LAST_NODE_FIELD = 10,     /* schemas before 0.0.4 keep attributes in those from here */
    LAST_OLD_NODE_FIELD = 20, /* to here */
};

struct record_file {
    struct input *input;
    uint64_t offset; /* of the next byte */
    uint8_t *data;
    size_t bytes, capacity;
    bool ended;
};

static bool read_length(struct record_file *file, uint64_t *length, struct error *err) {
    *length = 0;
    for (unsigned shift = 0;; shift += VARINT_BITS) {
        uint8_t byte;
        size_t got;
        if (!input_read(file->input, &byte, 1, &got, err))
            return false;
        file->ended = !got;
        if (!got)
            return !shift || FAIL_INPUT(err, "the file is truncated within a record's length");
        file->offset++;
        *length |= (uint64_t)(byte & ~VARINT_MORE) << shift;
        if (*length > MAX_RECORD_BYTES || UINT64_C(1) << shift > MAX_RECORD_BYTES)
            return FAIL_INPUT(err, "a record is longer than the limit of %s; the file is corrupt",
                              format_bytes(MAX_RECORD_BYTES).text);
        if (!(byte & VARINT_MORE))
            return true;
    }
}

static bool read_record(struct record_file *file, struct error *err) {
    uint64_t length;
    if (!read_length(file, &length, err))
        return false;
    file->data = reserve(file->data, &file->capacity, length + 1, 1);
    file->bytes = 0;
    if (length && !input_read(file->input, file->data, length, &file->bytes, err))
        return false;
    file->offset += file->bytes;
    return file->bytes == length ||
           FAIL_INPUT(err, "the file is truncated: it ends %zu bytes into a record of %" PRIu64,
                      file->bytes, length);
}

/* Some files start with a node, which has fields that metadata lacks. */
static bool visit_metadata(const struct record_file *file, const struct record_visitor *visitor) {
    Chakra__Metadata *metadata = chakra__metadata__unpack(NULL, file->bytes, file->data);
    bool is_metadata = metadata && !metadata->base.n_unknown_fields;
    if (is_metadata)
        visitor->metadata(visitor->context, metadata);
    chakra__metadata__free_unpacked(metadata, NULL);
    return is_metadata;
}

static bool has_old_schema(const Chakra__Node *node) {
    for (unsigned i = 0; i < node->base.n_unknown_fields && !node->n_attributes; i++) {
        uint32_t field = node->base.unknown_fields[i].tag;
        if (field > LAST_NODE_FIELD && field <= LAST_OLD_NODE_FIELD)
            return true;
    }
    return false;
}

static bool visit_node(const struct record_file *file, const struct record_visitor *visitor,
                       struct error *err) {
    Chakra__Node *node = chakra__node__unpack(NULL, file->bytes, file->data);
    if (!node)
        return FAIL_INPUT(err, "the record is no Chakra node of schema 0.0.4; the file is corrupt");
    bool ok = !has_old_schema(node) ||
              FAIL_INPUT(err, "this is an old Chakra schema, from before October 2023; convert "
                              "the run again with tools that write schema 0.0.4");
    ok = ok && (visitor->node(visitor->context, node, err) ||
                FAIL_WITHIN(err, "node %" PRIu64, node->id));
    chakra__node__free_unpacked(node, NULL);
    return ok;
}

bool records_read(const struct trace *trace, const char *path, const struct record_visitor *visitor,
                  struct error *err) {
    struct record_file file = {.input = input_open(path, INPUT_BINARY, MAX_TRACE_FILE_BYTES, err)};
    bool ok = file.input != NULL;
    for (size_t count = 0; ok && !file.ended; count++) {
        uint64_t start = file.offset;
        ok = read_record(&file, err);
        bool is_metadata = ok && !file.ended && start == 0 && visit_metadata(&file, visitor);
        if (ok && !file.ended && !is_metadata)
            ok = visit_node(&file, visitor, err);
        if (!ok && !starts_with(err->message, path))
            error_prefix(err, "%s: byte %" PRIu64, path, start);
        if (ok && count % RECORDS_PER_REPORT == 0)
            ok = report_reading(trace, file.input, err);
    }
    input_close(file.input);
    free(file.data);
    return ok;
}

const Chakra__Attribute *attribute_find(Chakra__Attribute *const *attributes, size_t count,
                                        const char *name) {
    for (size_t i = 0; i < count; i++)
        if (same_text(attributes[i]->name, name))
            return attributes[i];
    return NULL;
}

static bool whole_of_signed(int64_t value, uint64_t *number) {
    *number = (uint64_t)value;
    return value >= 0;
}

static bool whole_of_real(double value, uint64_t *number) {
    return value >= 0 && value < (double)INT64_MAX && whole_of_signed((int64_t)value, number);
}

bool attribute_number(const Chakra__Attribute *attribute, uint64_t *number) {
    switch (attribute->value_case) {
    case CHAKRA__ATTRIBUTE__VALUE_AS_DOUBLE:
        return whole_of_real(attribute->as_double, number);
    case CHAKRA__ATTRIBUTE__VALUE_AS_FLOAT:
        return whole_of_real(attribute->as_float, number);
    case CHAKRA__ATTRIBUTE__VALUE_AS_BOOL:
        return whole_of_signed(attribute->as_bool != 0, number);
    case CHAKRA__ATTRIBUTE__VALUE_AS_INT32:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SINT32:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SFIXED32:
        return whole_of_signed(attribute->as_int32, number);
    case CHAKRA__ATTRIBUTE__VALUE_AS_UINT32:
    case CHAKRA__ATTRIBUTE__VALUE_AS_FIXED32:
        return whole_of_signed(attribute->as_uint32, number);
    case CHAKRA__ATTRIBUTE__VALUE_AS_INT64:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SINT64:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SFIXED64:
    case CHAKRA__ATTRIBUTE__VALUE_AS_UINT64:
    case CHAKRA__ATTRIBUTE__VALUE_AS_FIXED64:
        return whole_of_signed(attribute->as_int64, number);
    default:
        return false;
    }
}

const char *attribute_text(const Chakra__Attribute *attribute) {
    bool is_text = attribute && attribute->value_case == CHAKRA__ATTRIBUTE__VALUE_AS_STRING;
    return is_text ? attribute->as_string : "";
}
