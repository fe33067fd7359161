/* contenders.c - the systems that a study sets against each other, each with its own settings and
 * prices. */
#include "analysis/planning/search_space.h"

#include "base/suggest.h"
#include "hardware/sizes.h"
#include "hardware/system_name.h"
#include "run/cost/calendar.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The SYSTEM of "SYSTEM:KEY=VALUE", or NULL. `*rest` is what follows it. */
static const char *addressee(struct arena *arena, const char *setting, const char **rest) {
    *rest = setting;
    for (const char *at = setting; *at && *at != '='; at++)
        if (*at == ':')
            *rest = at + 1;
    return *rest == setting ? NULL : arena_trim(arena, setting, (size_t)(*rest - setting) - 1);
}

static bool answers_to(const struct contender *contender, const char *name) {
    const char *file = strrchr(contender->source, '/');
    return strcasecmp(name, contender->name) == 0 || strcasecmp(name, contender->source) == 0 ||
           (file && same_text(name, file + 1));
}

/* What is meant for this system alone comes last, and so wins. */
static bool take_settings(struct arena *arena, struct contender *contender,
                          const struct scenario *study, struct error *err) {
    size_t count;
    const char *const *settings = scenario_texts(study, "set", &count);
    scenario_unset(contender->scenario, "set");
    for (int own = 0; own <= 1; own++)
        for (size_t i = 0; i < count; i++) {
            const char *setting, *name = addressee(arena, settings[i], &setting);
            bool applies = own ? name && answers_to(contender, name) : !name;
            if (applies && !scenario_set(contender->scenario, "set", setting, err))
                return false;
        }
    return true;
}

static bool check_addressees(struct contenders *contenders, const struct scenario *study,
                             struct error *err) {
    size_t count;
    const char *const *settings = scenario_texts(study, "set", &count);
    for (size_t i = 0; i < count; i++) {
        const char *rest, *name = addressee(&contenders->arena, settings[i], &rest);
        struct suggestion suggestion = {.typed = name};
        bool known = !name;
        for (size_t v = 0; !known && v < contenders->count; v++) {
            known = answers_to(&contenders->at[v], name);
            suggestion_offer(&suggestion, contenders->at[v].name);
        }
        if (!known) {
            error_set(err, ERROR_INPUT, "--set %s: '%s' is not among --systems", settings[i], name);
            suggestion_append(&suggestion, err);
            return false;
        }
    }
    return true;
}

static bool read_fixed_size(struct contender *contender, const struct system_name *name,
                            struct error *err) {
    struct slice_shape shape;
    if (!name->size)
        return !name->twisted ||
               FAIL_INPUT(err, "give a shape, or leave out ':twisted': twists are tried anyway");
    if (!shape_read(contender->system, name->size, &shape, err))
        return false;
    contender->fixed_chips = shape_chips(&shape);
    return true;
}

static bool load_system(struct arena *arena, struct contender *contender,
                        const struct system_name *name, struct error *err) {
    size_t count;
    const char *const *settings = scenario_texts(contender->scenario, "set", &count);
    contender->system = system_load(arena, name->source, settings, count, err);
    return contender->system && read_fixed_size(contender, name, err);
}

static bool load_contender(struct arena *arena, struct contender *contender,
                           const struct scenario *study, const struct command *command,
                           struct error *err) {
    struct system_name name;
    if (!system_name_parse(arena, contender->name, &name, err))
        return false;
    contender->source = name.source;
    contender->scenario = scenario_derive(study, command, err);
    if (!contender->scenario || !take_settings(arena, contender, study, err) ||
        !scenario_set(contender->scenario, "system", contender->name, err) ||
        !scenario_check(contender->scenario, err))
        return false;
    if (!load_system(arena, contender, &name, err))
        return FAIL_WITHIN(err, "--systems %s", contender->name);
    contender->reliability = reliability_of(contender->system, contender->scenario);
    return tariff_of(contender->system, contender->scenario, &contender->tariff, err);
}

static bool check_against_earlier(const struct contenders *contenders,
                                  const struct contender *contender, struct error *err) {
    const struct contender *first = contenders->at;
    for (const struct contender *other = first; other < contender; other++)
        if (same_text(other->name, contender->name))
            return FAIL_INPUT(err, "--systems: %s is named twice", contender->name);
    if (!same_text(first->system->cost.currency, contender->system->cost.currency))
        return FAIL_INPUT(err,
                          "%s is priced in %s and %s in %s; convert one with --set "
                          "SYSTEM:cost.currency=NAME --set SYSTEM:cost.exchange_rate=RATE",
                          first->name, first->system->cost.currency, contender->name,
                          contender->system->cost.currency);
    return true;
}

bool contenders_load(struct contenders *contenders, const struct scenario *study,
                     const struct command *command, struct error *err) {
    size_t count;
    const char *const *names =
        scenario_has(study, "systems")
            ? scenario_texts(study, "systems", &count)
            : arena_split(&contenders->arena, scenario_text(study, "systems"), ",", &count);
    int64_t start_s; /* refused here, and not by every run of the search */
    if (!calendar_start_s(study, &start_s, err) || !scenario_check_rereadable(study, err))
        return false;
    contenders->at = arena_allocate(&contenders->arena, count, sizeof *contenders->at);
    for (size_t i = 0; i < count; i++) {
        struct contender *contender = &contenders->at[contenders->count++];
        contender->name = names[i];
        if (!load_contender(&contenders->arena, contender, study, command, err) ||
            !check_against_earlier(contenders, contender, err))
            return false;
    }
    return check_addressees(contenders, study, err);
}

void contenders_free(struct contenders *contenders) {
    for (size_t i = 0; i < contenders->count; i++) {
        scenario_free(contenders->at[i].scenario);
        free(contenders->at[i].curves.at);
    }
    arena_free(&contenders->arena);
}
