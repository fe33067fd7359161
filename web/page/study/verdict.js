// What a study found, what it was asked, and what its figures rest on.

import { card, code, element, note, wideCard } from "podsim/core/dom.js";
import { fieldOf } from "podsim/core/fields.js";
import { formatNumber, formatSetting } from "podsim/core/format.js";
import {
    describe,
    groupBy,
    leadsSearch,
    runLink,
    seriesOf,
    systemOf,
    varyingOptions,
} from "podsim/core/runs.js";
import { loadSummary } from "podsim/core/source.js";
import { definitions, table } from "podsim/core/table.js";
import {
    answer,
    assumptions,
    ownAnswerOf,
    sharedWarnings,
    warning,
    warningsOf,
} from "podsim/core/wording.js";
import { figureColumn, runColumns } from "podsim/study/run_table.js";

const LINES_AT_FIRST = 4;
const MAX_SYSTEMS = 12;
const MAX_RUNS_NAMED = 8;
/** Options that an answer states itself. */
const IN_ANSWERS =
    "system slices op size pattern routing load model trace fault tokens m k n".split(" ");
const LIMITS = ["deadline", "budget", "max-power", "max-chips", "ttft", "tpot"];

/**
 * @param {HTMLElement[]} lines
 * @param {string} title of the rest
 * @param {number} [shown]
 */
function firstFew(lines, title, shown = LINES_AT_FIRST) {
    const rest = lines.slice(shown);
    const summary = element("summary", {}, `${title} (${formatNumber(rest.length)})`);
    return [...lines.slice(0, shown), rest.length > 0 && element("details", {}, summary, ...rest)];
}

/**
 * The answers of runs that have none in common, bad news first.
 * @param {Run[]} runs
 */
function answerLines(runs) {
    const unsaid = varyingOptions(runs).filter((option) => !IN_ANSWERS.includes(option));
    return runs
        .filter(ownAnswerOf)
        .sort((a, b) => Number(!a.shortfall) - Number(!b.shortfall))
        .map((run) => {
            const options = describe(run, unsaid);
            return element(
                "p",
                { class: run.shortfall ? "answer one bad" : "answer one" },
                "Run ",
                runLink(run),
                `${options && `, with ${options}`}: ${ownAnswerOf(run)}`,
            );
        });
}

/**
 * A search has its answer on its first run, and a `compare` one for each message size.
 * @param {Run[]} runs
 * @param {boolean} areOneSearch
 * @param {string} [ofSweep]
 */
export function studyAnswers(runs, areOneSearch, ofSweep) {
    if (ofSweep) {
        const isBadNews = runs.every((run) => run.shortfall);
        return [answer(ofSweep, isBadNews), ...firstFew(answerLines(runs), "Each run's answer", 0)];
    }
    const answers = runs
        .filter((run) => areOneSearch && leadsSearch(run))
        .filter((run) => run.result.answer && run.result.answer !== ownAnswerOf(run))
        .map(({ result }) => answer(result.answer));
    return answers.length > 0 ? answers : firstFew(answerLines(runs), "More answers");
}

/**
 * "Run 3 on h100:8", or "Runs 3, 4, 7"
 * @param {Run[]} runs
 */
function runsNamed(runs) {
    if (runs.length === 1) return ["Run ", runLink(runs[0]), ` on ${systemOf(runs[0])}`];
    const links = runs.slice(0, MAX_RUNS_NAMED).flatMap((run) => [", ", runLink(run)]);
    const more = runs.length - MAX_RUNS_NAMED;
    return ["Runs ", ...links.slice(1), more > 0 && ` and ${formatNumber(more)} more`];
}

/**
 * Each warning once, with the runs that gave it; first those of runs that fall short.
 * @param {Run[]} runs
 */
export function studyWarnings(runs) {
    const shared = sharedWarnings(runs);
    const said = [...runs]
        .sort((a, b) => Number(!a.shortfall) - Number(!b.shortfall))
        .flatMap((run) => {
            const texts = warningsOf(run).filter((text) => !shared.includes(text));
            if (texts.length === 0 && run.shortfall) texts.push(`the system ${run.shortfall}`);
            return texts.map((text) => ({ run, text }));
        });
    const own = [...groupBy(said, ({ text }) => text)].map(([text, members]) =>
        warning(...runsNamed(members.map(({ run }) => run)), `: ${text}`),
    );
    // Each size of a `compare` is told again what the sizes before it were warned of.
    const isSaid = (/** @type {string} */ text) => said.some((each) => text.endsWith(each.text));
    const ofStudy = [...new Set(runs.flatMap((run) => run.study_warnings))];
    const ofAll = new Set([...ofStudy.filter((text) => !isSaid(text)), ...shared]);
    return [...[...ofAll].map((text) => warning(text)), ...firstFew(own, "More warnings")];
}

/** @param {Scenario} [asked] which runs of release 1.0 lack */
export function limitsCard(asked) {
    if (!asked) return undefined;
    /** @param {boolean} areLimits */
    const given = (areLimits) =>
        Object.keys(asked)
            .filter((option) => option !== "command" && LIMITS.includes(option) === areLimits)
            .map(
                (option) =>
                    /** @type {[string, string]} */ ([option, formatSetting(asked[option])]),
            );
    return card(
        "What was asked",
        definitions(given(false)),
        element("h3", {}, "Limits"),
        given(true).length > 0 ? definitions(given(true)) : note("None was given."),
    );
}

/** @param {Run} pick */
export function pickCard(pick) {
    const line = code(pick.result.command_line);
    line.classList.add("long");
    return card(
        "The pick",
        element("a", { href: `#/run/${pick.id}` }, `Run ${pick.id}, on ${systemOf(pick)}`),
        note("To repeat it: ", line),
    );
}

/**
 * @param {Catalog} catalog
 * @param {Run[]} runs of a `compare`
 */
export function breakEvenCard(catalog, runs) {
    const priced = runs.filter(({ result }) => result.series);
    const keys = ["chip_hour", "break_even_chip_hour", "break_even_with"];
    const ratios = ["relative_time", "relative_cost", "relative_energy", "scaling_efficiency"];
    return (
        priced.some(({ result }) => typeof result.break_even_chip_hour === "number") &&
        wideCard(
            "Prices and break-even",
            table(
                [
                    ...runColumns(priced),
                    ...(varyingOptions(priced).includes("size")
                        ? [figureColumn(fieldOf(catalog, "size_bytes"))]
                        : []),
                    ...[...keys, ...ratios].map((key) =>
                        figureColumn(fieldOf(catalog, key, priced)),
                    ),
                ],
                priced,
            ),
            note(
                "At its break-even price for a chip-hour, a system costs as much as the cheapest " +
                    "other one of its size.",
            ),
        )
    );
}

/**
 * Each system's prices and power.
 * @param {Run[]} runs
 */
export async function assumptionCards(runs) {
    const systems = [...groupBy(runs, seriesOf)].slice(0, MAX_SYSTEMS);
    return Promise.all(
        systems.map(async ([name, [first]]) => {
            const phrases = assumptions(await loadSummary(first.id));
            return phrases && card(`Assumptions for ${name}, as in run ${first.id}`, phrases);
        }),
    );
}
