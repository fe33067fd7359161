/* main.c - from the command line to an exit code. Every rank runs this; only rank 0 prints. */
#include "api/destinations.h"
#include "api/execute.h"
#include "base/files/input.h"
#include "base/files/output.h"
#include "base/hash.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/help/help.h"
#include "cli/printer.h"
#include "cli/text/terminal.h"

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

static bool open_outputs(struct session *session, const struct scenario *scenario,
                         const struct scenario *given, struct error *err) {
    if (scenario_switch(scenario, "json") && scenario_switch(scenario, "csv"))
        return FAIL_INPUT(err, "--json and --csv exclude each other; choose one");
    session->prints_text = !scenario_switch(scenario, "json") && !scenario_switch(scenario, "csv");
    const char *database =
        scenario_switch(scenario, "no-db") ? NULL : scenario_text(scenario, "db");
    if (session_leads(session) && is_regular_file("/dev/stdout") &&
        !output_spares_databases("/dev/stdout", database, err))
        return FAIL_INPUT(err, "standard output goes into a database; send it to another file");
    /* A program that follows the progress, as `serve` does, is waiting for the run's id. */
    bool puts_off = !scenario_is(scenario, "progress", "json");
    return destinations_open(session, scenario, given, puts_off, err);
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
    ok = destinations_close(session, err) && ok;
    watch_stop(session->watch);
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
    return ranks_hold_the_same(ranks, hash);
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
