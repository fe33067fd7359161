#include "traces/chakra/nodes.h"

#include "sim/time.h"
#include "traces/chakra/records.h"
#include "traces/reading/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum node_type {
    NODE_INVALID,
    NODE_METADATA,
    NODE_LOAD,
    NODE_STORE,
    NODE_COMPUTE,
    NODE_SEND,
    NODE_RECEIVE,
    NODE_COLLECTIVE,
};

#define S_PER_US 1e-6
#define ABSENT UINT64_MAX

/* By comm_type. */
static const enum action collectives[] = {
    ACTION_ALL_REDUCE,     ACTION_REDUCE,    ACTION_ALL_GATHER, ACTION_GATHER,
    ACTION_SCATTER,        ACTION_BROADCAST, ACTION_ALL_TO_ALL, ACTION_REDUCE_SCATTER,
    ACTION_REDUCE_SCATTER, ACTION_BARRIER,
};

struct node_reader {
    struct node_graph *graph;
    struct trace *trace;
    struct process_groups *groups;
    struct numbering streams;
    bool has_metadata;
};

static const Chakra__Attribute *attribute_of_node(const Chakra__Node *node, const char *name) {
    return attribute_find(node->attributes, node->n_attributes, name);
}

/* `*number` stays as it is where the node lacks the attribute. */
static bool read_number(const Chakra__Node *node, const char *name, uint64_t *number,
                        struct error *err) {
    const Chakra__Attribute *attribute = attribute_of_node(node, name);
    return !attribute || attribute_number(attribute, number) ||
           FAIL_INPUT(err, "%s is negative or no number", name);
}

static void read_metadata(void *context, const Chakra__Metadata *metadata) {
    struct node_reader *reader = context;
    reader->has_metadata = true;
    const char *schema =
        attribute_text(attribute_find(metadata->attributes, metadata->n_attributes, "schema"));
    if (same_text(schema, "symbolic_tensor_network"))
        reader->trace->sizes_are_elements = true;
}

static uint8_t device_stream(struct node_reader *reader, const Chakra__Node *node) {
    const Chakra__Attribute *attribute = attribute_of_node(node, "stream");
    uint64_t id = 0;
    if (attribute && !attribute_number(attribute, &id))
        id = 0;
    uint32_t stream = FIRST_DEVICE_STREAM + numbering_add(&reader->streams, &id, sizeof id);
    return (uint8_t)min_u32(stream, MAX_STREAMS - 1);
}

static bool read_compute(struct node_reader *reader, const Chakra__Node *node, struct trace_op *op,
                         struct error *err) {
    uint64_t operations = 0, size = 0;
    if (!read_number(node, "num_ops", &operations, err) ||
        !read_number(node, "tensor_size", &size, err))
        return false;
    op->stream = device_stream(reader, node);
    if (node->duration_us) {
        const char *name = node->name ? node->name : "";
        /* PyTorch's converter takes the communication kernels that it does not know for compute. */
        op->action = is_communication(name) ? ACTION_UNSIZED : ACTION_RECORDED;
        struct kernel_class kernel =
            op->action == ACTION_RECORDED ? classify_kernel(name) : (struct kernel_class){0};
        op->rescale_by = (uint8_t)kernel.rescale_by;
        op->dtype = (uint8_t)kernel.dtype;
        return true;
    }
    double flops = (double)operations, bytes = (double)size;
    if (reader->trace->sizes_are_elements) {
        bool counts_multiply_adds =
            same_text(attribute_text(attribute_of_node(node, "op_type")), "M");
        flops *= counts_multiply_adds ? 2 : 1;
        bytes *= ASSUMED_ELEMENT_BYTES;
    }
    op->action = ACTION_COMPUTE;
    op->cost = cost_of_roofline(&reader->trace->costs, DTYPE_BF16, flops, bytes);
    return true;
}

static bool read_send_or_receive(struct node_reader *reader, const Chakra__Node *node,
                                 struct trace_op *op, struct error *err) {
    bool sends = node->type == NODE_SEND;
    uint64_t peer = ABSENT;
    op->bytes = UNKNOWN_BYTES;
    if (!read_number(node, sends ? "comm_dst" : "comm_src", &peer, err) ||
        !read_number(node, "comm_tag", &op->tag, err) ||
        !read_number(node, "comm_size", &op->bytes, err))
        return false;
    if (peer != ABSENT && peer >= MAX_TRACE_RANKS)
        return FAIL_INPUT(err, "its peer, rank %" PRIu64 ", is past the limit of %d ranks", peer,
                          MAX_TRACE_RANKS);
    refuse_lone_pipeline_rank(reader->trace, node->id);
    if (peer == ABSENT || op->bytes == UNKNOWN_BYTES) {
        op->action = ACTION_UNSIZED;
        return node->duration_us ||
               FAIL_INPUT(err, "a %s needs comm_size and %s, or else a duration",
                          sends ? "send" : "receive", sends ? "comm_dst" : "comm_src");
    }
    op->action = sends ? ACTION_SEND : ACTION_RECEIVE;
    op->peer = (uint32_t)peer;
    reader->graph->has_receives |= !sends;
    return true;
}

static uint32_t read_group(struct node_reader *reader, const Chakra__Node *node) {
    const Chakra__Attribute *name = attribute_of_node(node, "pg_name"),
                            *spans = attribute_of_node(node, "involved_dim");
    name = name ? name : attribute_of_node(node, "comm_group");
    uint64_t number;
    if (name && attribute_number(name, &number))
        return process_group_named(reader->groups, short_printf("%" PRIu64, number).text);
    if (!name && spans && spans->value_case == CHAKRA__ATTRIBUTE__VALUE_AS_FLAGS)
        return process_group_along(reader->groups, spans->as_flags->values,
                                   spans->as_flags->n_values);
    return process_group_named(reader->groups, attribute_text(name));
}

static bool read_collective(struct node_reader *reader, const Chakra__Node *node,
                            struct trace_op *op, struct error *err) {
    uint64_t type = ABSENT;
    op->bytes = UNKNOWN_BYTES;
    if (!read_number(node, "comm_type", &type, err) ||
        !read_number(node, "comm_size", &op->bytes, err))
        return false;
    if (type == ABSENT) {
        op->action = ACTION_UNSIZED;
        return node->duration_us || FAIL_INPUT(err, "a collective needs comm_type and comm_size");
    }
    if (type >= COUNT_OF(collectives))
        return FAIL_INPUT(err, "comm_type %" PRIu64 " is no known collective", type);
    op->action = (uint8_t)collectives[type];
    op->group = read_group(reader, node);
    if (op->action == ACTION_BARRIER && op->bytes == UNKNOWN_BYTES)
        op->bytes = 0;
    return op->bytes != UNKNOWN_BYTES || node->duration_us ||
           FAIL_INPUT(err, "a collective needs comm_size");
}

static bool read_op(struct node_reader *reader, const Chakra__Node *node, struct trace_op *op,
                    struct error *err) {
    uint64_t on_host = false;
    if (!read_number(node, "is_cpu_op", &on_host, err))
        return false;
    *op = (struct trace_op){.action = ACTION_WAIT,
                            .duration_ps = ps_from_s((double)node->duration_us * S_PER_US),
                            .place = node->id};
    if (node->type > NODE_COLLECTIVE)
        return FAIL_INPUT(err, "node type %u is unknown", node->type);
    if (node->type <= NODE_METADATA) {
        op->duration_ps = 0;
        return true;
    }
    if (on_host) {
        op->stream = HOST_STREAM;
        op->name = trace_name(reader->trace, "host");
        return true;
    }
    if (node->type == NODE_COLLECTIVE)
        return read_collective(reader, node, op, err);
    if (node->type == NODE_SEND || node->type == NODE_RECEIVE)
        return read_send_or_receive(reader, node, op, err);
    return read_compute(reader, node, op, err);
}

static void add_dependencies(struct node_graph *graph, const uint64_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++)
        LIST_ADD(graph->dependencies, ids[i]);
}

static bool read_node(void *context, const Chakra__Node *record, struct error *err) {
    struct node_reader *reader = context;
    struct node_graph *graph = reader->graph;
    uint32_t number = graph->ids.count;
    if (numbering_add(&graph->ids, &record->id, sizeof record->id) != number)
        return FAIL_INPUT(err, "an earlier node has the same id");
    struct node node = {.first_dependency = graph->dependencies.count,
                        .data_count = (uint32_t)record->n_data_dependencies,
                        .control_count = (uint32_t)record->n_control_dependencies};
    if (!read_op(reader, record, &node.op, err))
        return false;
    LIST_ADD(graph->nodes, node);
    add_dependencies(graph, record->data_dependencies, node.data_count);
    add_dependencies(graph, record->control_dependencies, node.control_count);
    graph->has_data_dependencies |= node.data_count > 0;

    if (record->name && strstr(record->name, "process_group:init") && record->inputs &&
        record->inputs->values)
        process_groups_declare(reader->groups, record->inputs->values);
    if (graph->dependencies.count > MAX_TRACE_DEPENDENCIES)
        return FAIL_INPUT(err, "the file passes the limit of %d dependencies",
                          MAX_TRACE_DEPENDENCIES);
    return trace_check_size(reader->trace, graph->ids.count, err);
}

bool node_graph_read(struct node_graph *graph, struct trace *trace, uint32_t rank,
                     struct process_groups *groups, struct error *err) {
    struct node_reader reader = {graph, trace, groups};
    const char *path = trace->sequences[rank].file;
    bool ok =
        records_read(trace, path, &(struct record_visitor){read_metadata, read_node, &reader}, err);
    numbering_free(&reader.streams);
    if (!ok || graph->ids.count)
        return ok;
    if (!reader.has_metadata || trace->sequence_count == 1)
        return FAIL_INPUT(err, "%s: the file holds no nodes; it is empty or truncated", path);
    warnings_add(&trace->notes, "some files hold no nodes; their ranks are idle");
    return true;
}

void node_graph_free(struct node_graph *graph) {
    free(graph->nodes.at);
    free(graph->dependencies.at);
    numbering_free(&graph->ids);
}
