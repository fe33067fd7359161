#include "analysis/explain/finding.h"

#include "base/json.h"
#include "run/result/result.h"

json_t *finding_add(json_t *findings, const char *kind, const char *name, double busy) {
    json_t *finding = json_pack("{ss so ss so}", "kind", kind, "name", text_to_json(name), "text",
                                "", "busy", number_to_json(busy));
    json_array_append_new(findings, finding);
    return finding;
}

json_t *finding_add_link(json_t *findings, const char *kind, const char *name, json_t *link) {
    json_t *finding = finding_add(findings, kind, name, member_number(link, "utilization"));
    json_object_set(finding, "link", link);
    return finding;
}

void finding_say(json_t *finding, const char *format, ...) {
    struct text text = {0};
    text_add(&text, member_text(finding, "text"));
    text_add(&text, text.length > 0 ? " " : "");
    TEXT_ADD_ARGUMENTS(&text, format);
    json_object_set_new(finding, "text", text_to_json(text_string(&text)));
    text_free(&text);
}
