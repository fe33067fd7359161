/* page.c - the page as one file: web/page/page.html with its style, Chart.js, modules and data
 * inside.
 *
 * Modules stay as they are written. An import map gives each one as a data: URL under the name
 * "podsim/PATH", so there is no bundler, and nothing to fetch. */
#include "web/report/report.h"

#include "base/files/embedded.h"
#include "run/result/result.h"

#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

#define WEB_FOLDER "web/page/"

static const char *file_text(const char *path) {
    return embedded_find(path)->data;
}

/* With no "<" in it, no string can end the script element or open a comment. */
static void add_json(struct text *html, const json_t *value) {
    char *line = dump_json(value);
    const char *rest = line;
    for (const char *bracket; (bracket = strchr(rest, '<')); rest = bracket + 1) {
        text_add_bytes(html, rest, (size_t)(bracket - rest));
        text_add(html, "\\u003c");
    }
    text_add(html, rest);
    free(line);
}

static void add_import_map(struct text *html) {
    size_t count;
    const struct embedded_file *files = embedded_under(WEB_FOLDER, &count);
    json_t *imports = json_object();
    json_t *map = json_pack("{so}", "imports", imports);
    for (const struct embedded_file *file = files; file < files + count; file++) {
        if (!ends_with(file->path, ".js"))
            continue;
        char *encoded = evhttp_encode_uri(file->data);
        json_object_set_new(imports,
                            short_printf("podsim/%s", file->path + strlen(WEB_FOLDER)).text,
                            json_sprintf("data:text/javascript;charset=utf-8,%s", encoded));
        free(encoded);
    }
    add_json(html, map);
    json_decref(map);
}

void page_write(const json_t *report, struct text *html) {
    const char *rest = file_text(WEB_FOLDER "page.html");
    for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
        text_add_bytes(html, rest, (size_t)(slot - rest));
        if (starts_with(slot, "{{style}}"))
            text_add(html, file_text(WEB_FOLDER "style.css"));
        else if (starts_with(slot, "{{charts}}"))
            text_add(html, file_text("chart.js"));
        else if (starts_with(slot, "{{modules}}"))
            add_import_map(html);
        else /* {{data}} */
            add_json(html, report ? report : json_null());
    }
    text_add(html, rest);
}
