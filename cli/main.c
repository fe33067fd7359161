/* main.c - from the command line to an exit code. Every rank runs this; only rank 0 prints. */
#include "api/execute.h"
#include "base/files/input.h"
#include "base/files/output.h"
#include "base/hash.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/help/help.h"
#include "cli/printer.h"
#include "cli/text/terminal.h"
#include "run/store/store.h"

#include <signal.h>
#include <string.h>

#define HELP_WORDS "--help -h help"

typedef void print_page(void);

static void print_version(void) {
    puts("podsim " PODSIM_VERSION);
}

static const struct {
    const char *words;
    print_page *print;
} fixed_pages[] = {
    {HELP_WORDS, print_overview},
    {"--version", print_version},
    {"--man-page", print_man_page},
    {"--bash-completion", print_bash_completion},
};

static bool mentions(char *const *words, size_t count, const char *flags) {
    for (size_t i = 0; i < count && !same_text(words[i], "--"); i++)
        if (has_word(flags, words[i]))
            return true;
    return false;
}

/* Readers refuse a reserved output by themselves; this is for files that were read already. */
static bool check_reads(const struct scenario *scenario, struct error *err) {
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++)
        if (option->type == OPTION_INPUT &&
            !output_check_read(scenario_text(scenario, option->name), err))
            return false;
    return true;
}

/* Whatever cannot or must not be written fails now, not after the simulation. */
static bool open_outputs(struct session *session, const struct scenario *scenario,
                         const struct scenario *given, struct error *err) {
    if (scenario_switch(scenario, "json") && scenario_switch(scenario, "csv"))
        return FAIL_INPUT(err, "--json and --csv exclude each other; choose one");
    const struct command *command = scenario_command(scenario);
    bool no_db = scenario_switch(scenario, "no-db");
    if (no_db && scenario_has(scenario, "db"))
        warnings_add(session->warnings, "--db is not used, because of --no-db");
    if (no_db && scenario_has(scenario, "sample"))
        warnings_add(session->warnings, "the samples of --sample are not kept, because of --no-db");
    session->prints_text = !scenario_switch(scenario, "json") && !scenario_switch(scenario, "csv");
    session->stores = command_has_group(command, "store") && !no_db;
    if (!session_leads(session))
        return true;

    const char *database = no_db ? NULL : scenario_text(scenario, "db");
    if (is_regular_file("/dev/stdout") && !output_spares_databases("/dev/stdout", database, err))
        return FAIL_INPUT(err, "standard output goes into a database; send it to another file");
    for (const struct option *option = NULL; (option = scenario_next_option(scenario, option));) {
        const char *path = scenario_text(scenario, option->name);
        if (option->type == OPTION_OUTPUT && path && !output_reserve(path, database, err))
            return FAIL_WITHIN(err, "--%s", option->name);
    }
    if (!check_reads(given, err) || !check_reads(scenario, err))
        return false;
    if (!session->stores)
        return true;
    if (!(session->store = store_open(database, STORE_WRITE, err)))
        return false;
    store_name_study(session->store, command->name);
    /* A program that follows the progress, as `serve` does, is waiting for the run's id. */
    session_attend(session, session->store, !scenario_is(scenario, "progress", "json"));
    return true;
}

static enum progress_style progress_style_of(const struct scenario *scenario) {
    if (scenario_switch(scenario, "quiet"))
        return PROGRESS_NONE;
    return scenario_is(scenario, "progress", "json") ? PROGRESS_JSON : PROGRESS_BAR;
}

static bool run_scenario(struct session *session, const struct scenario *scenario,
                         const struct scenario *given, struct error *err) {
    struct printer printer = {.scenario = scenario, .warnings = session->warnings};
    if (session_leads(session)) {
        session->sink = printer_sink(&printer);
        printer.progress =
            (struct progress_meter){.style = progress_style_of(scenario), .speaks = true};
    }
    if (!scenario_command(scenario)->owns_signals)
        session->watch = watch_start(progress_watcher(&printer.progress));

    bool ok = session_agree(session, open_outputs(session, scenario, given, err), err) &&
              session_agree(session, scenario_execute(session, scenario, err), err);

    struct error later;
    ok = (!session_leads(session) || printer_finish(&printer, ok ? err : &later)) && ok;
    if (session->store && !store_flush(session->store, &later)) {
        *err = later;
        ok = false;
    }
    watch_stop(session->watch);
    store_close(session->store);
    outputs_release();
    return ok;
}

/* NULL unless the line asks for a page that no command makes. */
static print_page *fixed_page(char *const *words, size_t count) {
    bool names_command = count > 1 && has_word(HELP_WORDS, words[0]);
    for (size_t i = 0; !names_command && i < COUNT_OF(fixed_pages); i++)
        if (has_word(fixed_pages[i].words, words[0]))
            return fixed_pages[i].print;
    return mentions(words, count, "--version") ? print_version : NULL;
}

static bool run_command_line(struct session *session, char *const *words, size_t count,
                             struct error *err) {
    if (!count)
        return FAIL_INPUT(err, "no command is given; `podsim --help` lists them. For example:\n"
                               "  podsim collective all-reduce --system tpu-v5p:8x8x8 --size 1GiB");
    print_page *page = fixed_page(words, count);
    if (page) {
        if (session_leads(session))
            page();
        return flush_standard_output(err);
    }

    bool help_first = has_word(HELP_WORDS, words[0]);
    const struct command *command = command_find(words[help_first], err);
    if (!command)
        return false;
    if (help_first || mentions(words, count, "--help -h")) {
        if (session_leads(session))
            print_command_help(command);
        return flush_standard_output(err);
    }

    struct scenario *given = parse_arguments(command, words + 1, count - 1, session->warnings, err);
    /* Ranks cannot share a pipe. */
    bool ok = given && scenario_check(given, err) &&
              (ranks_count(session->ranks) == 1 || scenario_check_rereadable(given, err));
    struct scenario *scenario = ok ? scenario_prepare(given, err) : NULL;
    ok = session_agree(session, scenario, err) && run_scenario(session, scenario, given, err);
    scenario_free(given);
    scenario_free(scenario);
    return ok;
}

/* Collective. */
static bool all_were_asked_the_same(struct ranks *ranks, char *const *words, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_bytes(hash, words[i], strlen(words[i]) + 1);
    int64_t least[] = {(int64_t)hash, (int64_t)~hash};
    ranks_min(ranks, least, COUNT_OF(least));
    return least[0] == ~least[1];
}

/* Tasks are meant to run apart if their command lines differ, or name a shard and cannot meet. */
static bool launch(struct session *session, char *const *words, size_t count, struct error *err) {
    bool is_shard = false;
    for (size_t i = 0; i < count; i++)
        is_shard |= same_text(words[i], "--shard") || starts_with(words[i], "--shard=");
    if (!ranks_start(&session->ranks, err) && !is_shard)
        return false;
    if (!all_were_asked_the_same(session->ranks, words, count)) {
        ranks_stop(session->ranks);
        session->ranks = NULL;
    }
    uint32_t launched = ranks_count(session->ranks);
    if (!ranks_fit_cores(session->ranks)) {
        /* The others stop cleanly on these, unless the launcher sees a rank die. */
        signal(SIGINT, SIG_IGN);
        signal(SIGTERM, SIG_IGN);
        signal(SIGUSR1, SIG_IGN);
        return true;
    }
    if (ranks_count(session->ranks) < launched)
        warnings_add(session->warnings,
                     "the work is spread over only %u of the %u ranks, since "
                     "the others have no core of their own",
                     ranks_count(session->ranks), launched);
    return run_command_line(session, words, count, err);
}

int main(int argc, char **argv) {
    /* A file that passes a quota is then a write error like any other. */
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

    struct warnings warnings = {0};
    struct session session = {.warnings = &warnings};
    struct error err = {0};
    bool ok = launch(&session, argv + 1, argc > 0 ? (size_t)argc - 1 : 0, &err);
    if (!ok && session_leads(&session))
        put_message("error", err.message);
    warnings_free(&warnings);
    ranks_stop(session.ranks);
    if (ok)
        return 0;
    return err.kind == ERROR_INPUT ? ERROR_INPUT : ERROR_RUN;
}
