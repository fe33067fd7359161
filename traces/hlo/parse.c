/* parse.c - HLO text to a module.
 *
 *   module      = "HloModule" name attributes [debug tables] computation...
 *   computation = ["ENTRY"] name ["(" parameters ")" "->" shape] "{" instruction... "}" attributes
 *   instruction = ["ROOT"] name "=" shape opcode "(" operands ")" attributes */
#include "traces/hlo/module.h"

#include "base/units.h"
#include "traces/hlo/scanner.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BITS_PER_BYTE = 8,
    NARROWEST_FP8_BITS = 6, /* six-bit floats multiply as eight-bit ones */
    WIDEST_ELEMENT_BITS = 128,
};

static const char KEPT_KEYS[] =
    "algorithm async_execution_thread batch_group_count body branch_computations calls channel_id "
    "condition custom_call_target device_ids dim_labels direction false_computation "
    "feature_group_count frontend_attributes index is_host_transfer is_scheduled lhs_batch_dims "
    "lhs_contracting_dims lhs_ragged_dims num_partitions operand_precision replica_count "
    "replica_groups slice_sizes source_target_pairs to_apply true_computation "
    "use_global_device_ids window";

struct parser {
    struct hlo_module *module;
    struct scanner scanner;
    size_t instruction_total;

    /* Of the computation being read. */
    LIST_OF(struct instruction) instructions;
    struct numbering names;

    /* Of the instruction being read. */
    LIST_OF(uint32_t) operands;
    LIST_OF(struct attribute) attributes;
    struct text name, value;
};

static const char *keep_word(struct parser *parser) {
    struct numbering *words = &parser->module->words;
    return numbering_text(words, numbering_add_text(words, parser->scanner.word.data));
}

/* Most names spell their width: s32, bf16, f8e4m3fn. */
static bool read_type(const char *name, unsigned *bits, enum dtype *dtype) {
    *dtype = DTYPE_INT8;
    *bits = same_text(name, "pred") ? BITS_PER_BYTE : 0;
    if (*bits || same_text(name, "token") || same_text(name, "opaque"))
        return true;
    const char *digits = name + (starts_with(name, "bf") ? 2 : 1);
    uint64_t width;
    if (!strchr("sufbc", *name) || !take_number(&digits, &width) || width > WIDEST_ELEMENT_BITS)
        return false;
    *bits = (unsigned)width;
    if (*name == 'f' && width <= BITS_PER_BYTE)
        *dtype = width < NARROWEST_FP8_BITS ? DTYPE_FP4 : DTYPE_FP8;
    else if (same_text(name, "bf16"))
        *dtype = DTYPE_BF16;
    else if (same_text(name, "f16"))
        *dtype = DTYPE_FP16;
    else if (same_text(name, "f32")) /* at XLA's default precision */
        *dtype = DTYPE_TF32;
    else if (width > BITS_PER_BYTE)
        *dtype = DTYPE_FP32;
    return true;
}

static bool parse_dims(struct parser *parser, uint64_t *dims, uint32_t *rank) {
    struct scanner *scanner = &parser->scanner;
    if (!scan_require(scanner, '['))
        return false;
    for (*rank = 0; !scan_accept(scanner, ']'); ++*rank) {
        if (*rank == MAX_SHAPE_RANK)
            return scan_fail(scanner, "a shape passes the limit of %d dimensions", MAX_SHAPE_RANK);
        if (*rank && !scan_require(scanner, ','))
            return false;
        bool is_bound = scan_accept(scanner, '<'); /* "<=128": a dynamic size */
        if ((is_bound && !scan_require(scanner, '=')) ||
            !scan_word(scanner, "the size of a dimension"))
            return false;
        const char *digits = scanner->word.data;
        if (!take_number(&digits, &dims[*rank]) || *digits)
            return scan_fail(scanner, "'%.40s' is no size of a dimension", scanner->word.data);
    }
    return true;
}

/* Its type has been read. Adds its bytes to `shape`, which may be NULL. */
static bool finish_array(struct parser *parser, struct hlo_shape *shape) {
    struct scanner *scanner = &parser->scanner;
    uint64_t dims[MAX_SHAPE_RANK];
    struct hlo_shape array = {.dims = dims};
    unsigned bits;
    if (!read_type(scanner->word.data, &bits, &array.dtype))
        return scan_here(scanner) == END_OF_FILE
                   ? scan_expected(scanner, "a shape")
                   : scan_fail(scanner, "'%.40s' is no known element type", scanner->word.data);
    text_truncate(&parser->value, 0);
    if (!parse_dims(parser, dims, &array.rank) ||
        (scan_here(scanner) == '{' && !scan_bracketed(scanner, &parser->value)))
        return false;
    if (!shape)
        return true;

    double span = 1; /* bounds any product of its dimensions, even if one is 0 */
    for (uint32_t i = 0; i < array.rank; i++)
        span *= fmax((double)dims[i], 1);
    double bytes = ceil(shape_elements(&array) * bits / BITS_PER_BYTE);
    shape->bytes += bytes;
    const char *layout = text_string(&parser->value); /* S(n) is its memory space */
    if (strstr(layout, "S(5)"))
        shape->host_bytes += bytes;
    /* S(1) is on the chip only on a TPU, whose layouts are tiled. A GPU's is HBM for collectives.
     */
    else if (!strstr(layout, "S(1)") || !strstr(layout, "T("))
        shape->hbm_bytes += bytes;
    if (!shape->dims) {
        shape->dims = arena_copy(&parser->module->arena, dims, array.rank, sizeof *dims);
        shape->rank = array.rank;
        shape->dtype = array.dtype;
    }
    return (span <= MAX_SHAPE_BYTES && shape->bytes <= MAX_SHAPE_BYTES) ||
           scan_fail(scanner, "a shape passes the limit of %s",
                     format_quantity(MAX_SHAPE_BYTES, UNIT_BYTES).text);
}

static bool parse_shape(struct parser *parser, struct hlo_shape *shape, unsigned depth) {
    struct scanner *scanner = &parser->scanner;
    if (!scan_accept(scanner, '('))
        return scan_word(scanner, "a shape") && finish_array(parser, shape);
    if (depth == MAX_TUPLE_DEPTH)
        return scan_fail(scanner, "tuples nest past the limit of %d levels", MAX_TUPLE_DEPTH);
    for (bool first = true; !scan_accept(scanner, ')'); first = false)
        if ((!first && !scan_require(scanner, ',')) || !parse_shape(parser, shape, depth + 1))
            return false;
    return true;
}

/* The name, into the scanner's word. A shape may stand before it. */
static bool scan_operand(struct parser *parser) {
    struct scanner *scanner = &parser->scanner;
    if (scan_peek(scanner) == '(' && !parse_shape(parser, NULL, 0))
        return false;
    if (!scan_word(scanner, "an operand"))
        return false;
    bool was_type = scan_here(scanner) == '[';
    return !was_type || (finish_array(parser, NULL) && scan_word(scanner, "an operand"));
}

static bool parse_operand(struct parser *parser) {
    struct scanner *scanner = &parser->scanner;
    if (!scan_operand(parser))
        return false;
    uint32_t operand = numbering_find_text(&parser->names, scanner->word.data);
    if (scan_here(scanner) == END_OF_FILE)
        return scan_expected(scanner, "')'");
    if (operand == NO_NUMBER)
        return scan_fail(scanner,
                         "operand '%.200s' is not defined above its use; it is missing, or part "
                         "of a dependency cycle",
                         scanner->word.data);
    LIST_ADD(parser->operands, operand);
    return true;
}

static bool parse_literal(struct parser *parser, struct instruction *instruction) {
    bool is_scalar = !instruction->shape.rank || has_opcode(instruction, "parameter");
    text_truncate(&parser->value, 0);
    if (!scan_bracketed(&parser->scanner, is_scalar ? &parser->value : NULL))
        return false;
    if (is_scalar) {
        char *end;
        instruction->number = strtoll(parser->value.data + 1, &end, 10);
        instruction->has_number = end > parser->value.data + 1 && *end == ')';
    }
    return true;
}

static bool parse_operands(struct parser *parser, struct instruction *instruction) {
    struct scanner *scanner = &parser->scanner;
    if (has_opcode_among(instruction, "parameter constant"))
        return parse_literal(parser, instruction);
    parser->operands.count = 0;
    if (!scan_require(scanner, '('))
        return false;
    while (!scan_accept(scanner, ')'))
        if ((parser->operands.count && !scan_require(scanner, ',')) || !parse_operand(parser))
            return false;
    instruction->operand_count = (uint32_t)parser->operands.count;
    if (instruction->operand_count)
        instruction->operands = arena_copy(&parser->module->arena, parser->operands.at,
                                           instruction->operand_count, sizeof(uint32_t));
    return true;
}

/* A configuration can be long, and says something of use on few kinds of instruction. */
static bool is_kept(const struct instruction *instruction, const char *key) {
    if (same_text(key, "backend_config"))
        return has_opcode_among(instruction, "while custom-call") ||
               ends_with(instruction->opcode, "-start");
    if (same_text(key, "sharding"))
        return has_opcode_among(instruction, "dot convolution");
    return has_word(KEPT_KEYS, key);
}

/* Of the attribute just read. A call's target loses its quotes. */
static const char *keep_value(struct parser *parser) {
    struct arena *arena = &parser->module->arena;
    const char *value = parser->value.data;
    if (*value == '"' && same_text(parser->scanner.word.data, "custom_call_target"))
        return arena_format(arena, "%.*s", (int)strcspn(value + 1, "\""), value + 1);
    return arena_copy(arena, value, parser->value.length + 1, 1);
}

static bool parse_attributes(struct parser *parser, struct instruction *instruction) {
    struct scanner *scanner = &parser->scanner;
    parser->attributes.count = 0;
    while (scan_accept(scanner, ',')) {
        if (!scan_word(scanner, "an attribute") || !scan_require(scanner, '='))
            return false;
        bool kept = is_kept(instruction, scanner->word.data);
        text_truncate(&parser->value, 0);
        if (!scan_value(scanner, kept ? &parser->value : NULL))
            return false;
        if (!kept)
            continue;
        struct attribute attribute = {keep_word(parser), keep_value(parser)};
        LIST_ADD(parser->attributes, attribute);
    }
    instruction->attribute_count = (uint32_t)parser->attributes.count;
    if (instruction->attribute_count)
        instruction->attributes = arena_copy(&parser->module->arena, parser->attributes.at,
                                             parser->attributes.count, sizeof(struct attribute));
    return true;
}

static bool runs_on_host(const struct instruction *instruction) {
    const char *type =
        value_of(attribute_of(instruction, "frontend_attributes"), "_xla_compute_type");
    return (type && starts_with(type, "host")) ||
           same_text(attribute_of(instruction, "async_execution_thread"), "\"host\"") ||
           same_text(target_of(instruction), "HostExecute");
}

/* The result of an asynchronous copy or fusion holds its operands again, beside what it makes. */
static void drop_repeated_operands(const struct parser *parser, struct instruction *instruction) {
    struct hlo_shape *shape = &instruction->shape;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const struct hlo_shape *operand = &parser->instructions.at[instruction->operands[i]].shape;
        if (i && !operand->rank)
            continue;
        shape->bytes = fmax(shape->bytes - operand->bytes, 0);
        shape->hbm_bytes = fmax(shape->hbm_bytes - operand->hbm_bytes, 0);
        shape->host_bytes = fmax(shape->host_bytes - operand->host_bytes, 0);
    }
}

static bool parse_instruction(struct parser *parser, uint32_t *root) {
    struct scanner *scanner = &parser->scanner;
    uint32_t number = parser->names.count;
    scan_begin_statement(scanner);
    if (!scan_word(scanner, "an instruction or '}'"))
        return false;
    struct instruction instruction = {.line = scanner->line};
    if (same_text(scanner->word.data, "ROOT") && scan_peek(scanner) != '=') {
        *root = number;
        if (!scan_word(scanner, "a name"))
            return false;
    }
    text_truncate(&parser->name, 0);
    text_add(&parser->name, scanner->word.data);
    if (!scan_require(scanner, '=') || !parse_shape(parser, &instruction.shape, 0) ||
        !scan_word(scanner, "an opcode"))
        return false;
    instruction.opcode = keep_word(parser);
    instruction.name = has_opcode(&instruction, "custom-call")
                           ? arena_format(&parser->module->arena, "%s", parser->name.data)
                           : "";
    if (!parse_operands(parser, &instruction) || !parse_attributes(parser, &instruction))
        return false;
    if (numbering_add_text(&parser->names, parser->name.data) != number)
        return scan_fail(scanner, "'%.200s' is defined twice", parser->name.data);
    instruction.runs_on_host = runs_on_host(&instruction);
    if (starts_copy(&instruction) || has_opcode(&instruction, "fusion-start"))
        drop_repeated_operands(parser, &instruction);
    LIST_ADD(parser->instructions, instruction);
    return ++parser->instruction_total <= MAX_INSTRUCTIONS ||
           scan_fail(scanner, "the module passes the limit of %d instructions", MAX_INSTRUCTIONS);
}

static bool skip_signature(struct parser *parser) {
    struct scanner *scanner = &parser->scanner;
    if (scan_peek(scanner) != '(')
        return true;
    return scan_bracketed(scanner, NULL) && scan_require(scanner, '-') &&
           scan_require(scanner, '>') && parse_shape(parser, NULL, 0);
}

/* Its name has been read. */
static bool finish_computation(struct parser *parser) {
    struct scanner *scanner = &parser->scanner;
    struct hlo_module *module = parser->module;
    uint32_t number = module->names.count, root = NO_NUMBER;
    if (numbering_add_text(&module->names, scanner->word.data) != number)
        return scan_fail(scanner, "computation '%.200s' is defined twice", scanner->word.data);
    numbering_free(&parser->names);
    parser->instructions.count = 0;
    if (!skip_signature(parser) || !scan_require(scanner, '{'))
        return false;
    do {
        if (!parse_instruction(parser, &root))
            return false;
    } while (!scan_accept(scanner, '}'));

    uint32_t count = parser->names.count;
    struct computation computation = {
        .instructions =
            arena_copy(&module->arena, parser->instructions.at, count, sizeof(struct instruction)),
        .count = count,
        .root = root == NO_NUMBER ? count - 1 : root,
    };
    LIST_ADD(module->computations, computation);
    return parse_attributes(parser, &(struct instruction){.opcode = "computation"});
}

static bool read_device_count(struct parser *parser, const struct instruction *header,
                              const char *key, uint32_t *count) {
    const char *text = attribute_of(header, key);
    uint64_t number = 0;
    if (text && (!take_number(&text, &number) || !number || number > MAX_TRACE_RANKS))
        return scan_fail(&parser->scanner, "%s must be from 1 to %d", key, MAX_TRACE_RANKS);
    *count = (uint32_t)number;
    return true;
}

static bool parse_header(struct parser *parser) {
    struct scanner *scanner = &parser->scanner;
    struct hlo_module *module = parser->module;
    struct instruction header = {.opcode = "HloModule"};
    if (!scan_word(scanner, "'HloModule'"))
        return false;
    if (!same_text(scanner->word.data, "HloModule"))
        return scan_fail(scanner,
                         "HLO text starts with 'HloModule', not '%.40s'; StableHLO must be "
                         "compiled first",
                         scanner->word.data);
    if (!scan_value(scanner, NULL) || !parse_attributes(parser, &header))
        return false;
    module->is_scheduled = same_text(attribute_of(&header, "is_scheduled"), "true");
    return read_device_count(parser, &header, "num_partitions", &module->partitions) &&
           read_device_count(parser, &header, "replica_count", &module->replicas);
}

static bool parse_computations(struct parser *parser) {
    struct scanner *scanner = &parser->scanner;
    while (scan_peek(scanner) != END_OF_FILE) {
        scan_begin_statement(scanner);
        if (!scan_word(scanner, "a computation"))
            return false;
        if (has_word("FileNames FunctionNames FileLocations StackFrames", scanner->word.data)) {
            while (isdigit(scan_peek(scanner)))
                scan_skip_line(scanner);
            continue;
        }
        if (same_text(scanner->word.data, "HloModule") ||
            (same_text(scanner->word.data, "ENTRY") && parser->module->entry != NO_NUMBER))
            return scan_fail(scanner, "a second %s; keep one module in a file", scanner->word.data);
        if (same_text(scanner->word.data, "ENTRY")) {
            parser->module->entry = parser->module->names.count;
            if (!scan_word(scanner, "the entry's name"))
                return false;
        }
        if (!finish_computation(parser))
            return false;
    }
    return !scanner->failed &&
           (parser->module->entry != NO_NUMBER || scan_fail(scanner, "the file is truncated"));
}

bool module_parse(struct hlo_module *module, const struct trace *trace, const char *path,
                  struct error *err) {
    *module = (struct hlo_module){.path = path, .entry = NO_NUMBER};
    struct parser parser = {module};
    bool ok = scanner_open(&parser.scanner, trace, path, err) && parse_header(&parser) &&
              parse_computations(&parser);
    if (!ok && module->entry == NO_NUMBER && strstr(err->message, "is truncated"))
        error_append(err, "; the dump was cut short before its ENTRY computation");
    scanner_close(&parser.scanner);
    free(parser.instructions.at);
    numbering_free(&parser.names);
    free(parser.operands.at);
    free(parser.attributes.at);
    text_free(&parser.name);
    text_free(&parser.value);
    return ok;
}
