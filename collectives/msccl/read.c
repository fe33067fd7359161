/* read.c - the four nested elements of an MSCCL file: algo, gpu, tb and step. */
#include "base/files/input.h"
#include "base/numbering.h"
#include "base/suggest.h"
#include "collectives/msccl/file.h"

#include <expat.h>
#include <stdlib.h>

static const struct msccl_action actions[] = {
    {"s", .reads_source = true, .sends = true},
    {"r", .receives = true, .stores = true},
    {"rcs", .receives = true, .stores = true, .sends = true},
    {"rrc", .receives = true, .reads_source = true, .stores = true},
    {"rrs", .receives = true, .reads_source = true, .sends = true},
    {"rrcs", .receives = true, .reads_source = true, .stores = true, .sends = true},
    {"cpy", .reads_source = true, .stores = true},
    {"re", .reads_source = true, .reads_target = true, .stores = true},
    {"nop"},
};

static const char *const buffer_names[BUFFER_COUNT] = {"i", "o", "s"};

struct msccl_reader {
    struct msccl_file *file;
    struct arena *arena;
    XML_Parser parser;
    struct error *err;
    bool failed;
    uint32_t depth, gpu, first_line;
    const char **attributes; /* of the element in hand */
    uint64_t held_chunks, moved_chunks;
    struct numbering blocks; /* by GPU and id, numbered as in the file's list */
};

static uint32_t line_of(const struct msccl_reader *reader) {
    return (uint32_t)XML_GetCurrentLineNumber(reader->parser);
}

/* NULL if the element has none of that name. */
static const char *attribute(const struct msccl_reader *reader, const char *name) {
    for (const char **pair = reader->attributes; *pair; pair += 2)
        if (same_text(pair[0], name))
            return pair[1];
    return NULL;
}

static const char *required(struct msccl_reader *reader, const char *name) {
    const char *text = attribute(reader, name);
    if (!text)
        error_set(reader->err, ERROR_INPUT, "the attribute %s is missing; add it", name);
    return text;
}

/* -1 gives MSCCL_NONE. */
static bool read_whole(struct msccl_reader *reader, const char *name, int64_t least, int64_t most,
                       uint32_t *value) {
    const char *text = required(reader, name);
    if (!text)
        return false;
    char *end = NULL;
    long long number = strtoll(text, &end, 10);
    *value = (uint32_t)number;
    return (end != text && !end[strspn(end, " ")] && number >= least && number <= most) ||
           FAIL_INPUT(reader->err, "%s is '%.40s'; give a whole number from %lld to %lld", name,
                      text, (long long)least, (long long)most);
}

static bool read_optional(struct msccl_reader *reader, const char *name, int64_t least,
                          int64_t most, uint32_t *value) {
    return !attribute(reader, name) || read_whole(reader, name, least, most, value);
}

static bool read_name(struct msccl_reader *reader, const char *name, const char *const *choices,
                      size_t count, size_t *index) {
    const char *text = required(reader, name);
    return text && find_name(name, text, choices, count, index, reader->err);
}

static bool read_algo(struct msccl_reader *reader) {
    static const char *const names[] = {"allreduce", "reduce_scatter", "reducescatter",
                                        "allgather", "alltoall",       "broadcast"};
    static const enum collective_op ops[] = {COLLECTIVE_ALL_REDUCE,     COLLECTIVE_REDUCE_SCATTER,
                                             COLLECTIVE_REDUCE_SCATTER, COLLECTIVE_ALL_GATHER,
                                             COLLECTIVE_ALL_TO_ALL,     COLLECTIVE_BROADCAST};
    static const char *const protocols[] = {"Simple", "LL", "LL128"};
    struct msccl_file *file = reader->file;
    size_t op = 0, protocol = 0;
    uint32_t in_place = 0, out_of_place = 0;
    if (!read_name(reader, "coll", names, COUNT_OF(names), &op) ||
        (attribute(reader, "proto") &&
         !read_name(reader, "proto", protocols, COUNT_OF(protocols), &protocol)) ||
        !read_whole(reader, "ngpus", 2, MAX_MSCCL_GPUS, &file->gpus) ||
        !read_whole(reader, "nchunksperloop", 1, MAX_MSCCL_CHUNKS / 2 / file->gpus,
                    &file->chunks) ||
        !read_optional(reader, "inplace", 0, 1, &in_place) ||
        !read_optional(reader, "outofplace", 0, 1, &out_of_place))
        return false;
    file->op = ops[op];
    file->protocol = protocols[protocol];
    file->in_place = in_place;
    file->out_of_place = out_of_place || !in_place;
    file->scratch_chunks = arena_allocate(reader->arena, file->gpus, sizeof *file->scratch_chunks);
    for (uint32_t gpu = 0; gpu < file->gpus; gpu++)
        file->scratch_chunks[gpu] = MSCCL_NONE;
    reader->first_line = line_of(reader);
    reader->held_chunks = 2 * (uint64_t)file->gpus * file->chunks;
    bool has_pieces = file->op != COLLECTIVE_ALL_REDUCE && file->op != COLLECTIVE_BROADCAST;
    return !has_pieces || file->chunks % file->gpus == 0 ||
           FAIL_INPUT(reader->err, "%u GPUs cannot share %u chunks evenly; mend nchunksperloop",
                      file->gpus, file->chunks);
}

static bool read_gpu(struct msccl_reader *reader) {
    struct msccl_file *file = reader->file;
    if (!read_whole(reader, "id", 0, file->gpus - 1, &reader->gpu))
        return false;
    uint32_t *scratch_chunks = &file->scratch_chunks[reader->gpu];
    if (*scratch_chunks != MSCCL_NONE)
        return FAIL_INPUT(reader->err, "GPU %u is listed twice; give each its own id", reader->gpu);
    *scratch_chunks = 0;
    if (!read_optional(reader, "s_chunks", 0, MAX_MSCCL_CHUNKS, scratch_chunks))
        return false;
    reader->held_chunks += *scratch_chunks;
    return reader->held_chunks <= MAX_MSCCL_CHUNKS ||
           FAIL_INPUT(reader->err, "the buffers pass the limit of %d chunks in all",
                      MAX_MSCCL_CHUNKS);
}

static bool read_block(struct msccl_reader *reader) {
    struct msccl_file *file = reader->file;
    struct msccl_block block = {line_of(reader), reader->gpu,
                                .first_step = (uint32_t)file->steps.count};
    uint32_t key[] = {reader->gpu, 0};
    if (!read_whole(reader, "id", 0, INT32_MAX, &key[1]) ||
        !read_whole(reader, "send", -1, file->gpus - 1, &block.to) ||
        !read_whole(reader, "recv", -1, file->gpus - 1, &block.from) ||
        !read_whole(reader, "chan", 0, INT32_MAX, &block.channel))
        return false;
    if (block.to == block.gpu || block.from == block.gpu)
        return FAIL_INPUT(reader->err, "GPU %u is its own peer; name another, or -1", block.gpu);
    if (file->blocks.count == MAX_MSCCL_STEPS)
        return FAIL_INPUT(reader->err, "past the limit of %d thread blocks", MAX_MSCCL_STEPS);
    if (numbering_add(&reader->blocks, key, sizeof key) < file->blocks.count)
        return FAIL_INPUT(reader->err, "GPU %u has two thread blocks with id %u; renumber one",
                          block.gpu, key[1]);
    LIST_ADD(file->blocks, block);
    return true;
}

static bool read_place(struct msccl_reader *reader, const char *buffer_name,
                       const char *offset_name, uint32_t chunks, struct msccl_place *place) {
    size_t buffer = 0;
    if (!read_name(reader, buffer_name, buffer_names, BUFFER_COUNT, &buffer) ||
        !read_whole(reader, offset_name, 0, MAX_MSCCL_CHUNKS, &place->offset))
        return false;
    place->buffer = (enum msccl_buffer)buffer;
    uint32_t room = msccl_buffer_chunks(reader->file, reader->gpu, place->buffer);
    return place->offset + chunks <= room ||
           FAIL_INPUT(reader->err, "%s %u and cnt %u pass the end of buffer %s, of %u chunks",
                      offset_name, place->offset, chunks, buffer_names[buffer], room);
}

static bool read_operands(struct msccl_reader *reader, const struct msccl_block *block,
                          struct msccl_step *step) {
    const struct msccl_action *action = step->action;
    if (!action->stores && !action->sends)
        return true;
    if ((action->sends && block->to == MSCCL_NONE) ||
        (action->receives && block->from == MSCCL_NONE))
        return FAIL_INPUT(reader->err, "a step of type %s needs a peer; give its tb a %s",
                          action->name, action->sends && block->to == MSCCL_NONE ? "send" : "recv");
    if (!read_whole(reader, "cnt", 1, MAX_MSCCL_CHUNKS, &step->chunks) ||
        (action->reads_source &&
         !read_place(reader, "srcbuf", "srcoff", step->chunks, &step->source)) ||
        (action->stores && !read_place(reader, "dstbuf", "dstoff", step->chunks, &step->target)))
        return false;
    reader->moved_chunks += step->chunks;
    return reader->moved_chunks <= MAX_MSCCL_CHUNKS ||
           FAIL_INPUT(reader->err, "the steps pass the limit of %d chunks moved", MAX_MSCCL_CHUNKS);
}

static bool read_step(struct msccl_reader *reader) {
    struct msccl_file *file = reader->file;
    struct msccl_block *block = &file->blocks.at[file->blocks.count - 1];
    uint32_t previous = block->steps ? (uint32_t)file->steps.count - 1 : MSCCL_NONE, index = 0;
    struct msccl_step step = {.line = line_of(reader),
                              .block = (uint32_t)file->blocks.count - 1,
                              .depid = MSCCL_NONE,
                              .after = {previous, MSCCL_NONE, MSCCL_NONE}};
    const char *names[COUNT_OF(actions)];
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        names[i] = actions[i].name;
    size_t action = 0;
    if (!read_whole(reader, "s", 0, INT32_MAX, &index) ||
        !read_name(reader, "type", names, COUNT_OF(names), &action) ||
        !read_optional(reader, "depid", -1, INT32_MAX, &step.depid) ||
        (step.depid != MSCCL_NONE && !read_whole(reader, "deps", 0, INT32_MAX, &step.deps)))
        return false;
    if (index != block->steps)
        return FAIL_INPUT(reader->err, "s is %u where %u is due; number a block's steps from 0",
                          index, block->steps);
    if (file->steps.count == MAX_MSCCL_STEPS)
        return FAIL_INPUT(reader->err, "past the limit of %d steps", MAX_MSCCL_STEPS);
    step.action = &actions[action];
    if (!read_operands(reader, block, &step))
        return false;
    block->steps++;
    LIST_ADD(file->steps, step);
    return true;
}

static void stop(struct msccl_reader *reader) {
    error_prefix(reader->err, "%s:%u", reader->file->path, line_of(reader));
    reader->failed = true;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void XMLCALL open_element(void *context, const char *name, const char **attributes) {
    static const struct {
        const char *name;
        bool (*read)(struct msccl_reader *reader);
    } levels[] = {{"algo", read_algo}, {"gpu", read_gpu}, {"tb", read_block}, {"step", read_step}};
    struct msccl_reader *reader = context;
    uint32_t depth = reader->depth++;
    reader->attributes = attributes;
    if (depth >= COUNT_OF(levels) || !same_text(name, levels[depth].name))
        error_set(reader->err, ERROR_INPUT,
                  "<%.40s> is out of place; an MSCCL file nests algo, gpu, tb and step", name);
    else if (levels[depth].read(reader))
        return;
    stop(reader);
}

static void XMLCALL close_element(void *context, const char *name) {
    (void)name;
    ((struct msccl_reader *)context)->depth--;
}

static bool parse(struct msccl_reader *reader, const struct text *xml) {
    XML_Parser parser = reader->parser = XML_ParserCreate("UTF-8");
    if (!parser)
        return FAIL_RUN(reader->err, "out of memory");
    XML_SetUserData(parser, reader);
    XML_SetElementHandler(parser, open_element, close_element);
    if (XML_Parse(parser, xml->data, (int)xml->length, XML_TRUE) != XML_STATUS_OK &&
        !reader->failed) {
        error_set(reader->err, ERROR_INPUT, "not well-formed XML: %s",
                  XML_ErrorString(XML_GetErrorCode(parser)));
        stop(reader);
    }
    XML_ParserFree(parser);
    return !reader->failed;
}

static bool check_whole(const struct msccl_reader *reader) {
    const struct msccl_file *file = reader->file;
    for (uint32_t gpu = 0; gpu < file->gpus; gpu++)
        if (file->scratch_chunks[gpu] == MSCCL_NONE)
            return FAIL_AT_LINE(file, reader->first_line, reader->err,
                                "ngpus is %u, but GPU %u is not listed", file->gpus, gpu);
    for (size_t i = 0; i < file->steps.count; i++) {
        struct msccl_step *step = &file->steps.at[i];
        if (step->depid == MSCCL_NONE)
            continue;
        uint32_t key[] = {file->blocks.at[step->block].gpu, step->depid};
        uint32_t block = numbering_find(&reader->blocks, key, sizeof key);
        if (block == NO_NUMBER || step->deps >= file->blocks.at[block].steps)
            return FAIL_AT_LINE(file, step->line, reader->err,
                                "it waits for step %u of thread block %u, which GPU %u does not "
                                "have; mend depid and deps",
                                step->deps, step->depid, key[0]);
        step->after[AFTER_DEPENDENCY] = file->blocks.at[block].first_step + step->deps;
    }
    return true;
}

static void release_file(void *object) {
    struct msccl_file *file = object;
    free(file->blocks.at);
    free(file->steps.at);
}

const struct msccl_file *msccl_read(struct arena *arena, const char *path, struct error *err) {
    struct msccl_file *file = arena_allocate(arena, 1, sizeof *file);
    file->path = arena_format(arena, "%s", path);
    arena_adopt(arena, file, release_file);
    struct msccl_reader reader = {file, arena, .err = err};
    struct text xml = {0};
    bool ok = input_load(path, MAX_MSCCL_BYTES, &xml, err) && parse(&reader, &xml) &&
              check_whole(&reader) && msccl_order(file, arena, err);
    text_free(&xml);
    numbering_free(&reader.blocks);
    return ok ? file : NULL;
}
