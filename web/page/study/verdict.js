// What a study found, what it was asked, and what its figures rest on.

import { card, code, element, note, wideCard } from "podsim/core/dom.js";
import { fieldOf } from "podsim/core/fields.js";
import { formatNumber, formatSetting } from "podsim/core/format.js";
import { groupBy, runLink, seriesOf, systemOf, varyingOptions } from "podsim/core/runs.js";
import { loadRun } from "podsim/core/source.js";
import { definitions, table } from "podsim/core/table.js";
import { answer, assumptions, sharedWarnings, warning, warningsOf } from "podsim/core/wording.js";
import { figureColumn, runColumns } from "podsim/study/run_table.js";

const LINES_AT_FIRST = 4;
const MAX_SYSTEMS = 12;
const LIMITS = ["deadline", "budget", "max-power", "max-chips", "ttft", "tpot"];

/**
 * @param {HTMLElement[]} lines
 * @param {string} what they are, in the plural
 */
function firstFew(lines, what) {
    const rest = lines.slice(LINES_AT_FIRST);
    const summary = element("summary", {}, `More ${what} (${formatNumber(rest.length)})`);
    return [
        ...lines.slice(0, LINES_AT_FIRST),
        rest.length > 0 && element("details", {}, summary, ...rest),
    ];
}

/**
 * The answers of runs that have none in common, bad news first.
 * @param {Run[]} runs
 */
function answerList(runs) {
    const lines = runs
        .filter(({ result }) => result.answer)
        .sort((a, b) => Number(!a.shortfall) - Number(!b.shortfall))
        .map((run) =>
            element(
                "p",
                { class: run.shortfall ? "answer one bad" : "answer one" },
                "Run ",
                runLink(run),
                `: ${run.result.answer}`,
            ),
        );
    return firstFew(lines, "answers");
}

/**
 * A search has its answer on its first run, and a `compare` one for each message size.
 * @param {Run[]} runs
 * @param {boolean} areOneSearch
 */
export async function studyAnswers(runs, areOneSearch) {
    const isFirst = (/** @type {Run} */ run) =>
        run.result.rank
            ? run === runs[0]
            : seriesOf(run) === seriesOf(runs[0]) && run.chips === runs[0].chips;
    const leads = runs.filter((run) => areOneSearch && isFirst(run));
    const firsts = await Promise.all(
        leads.map(async ({ id, scenario, result }) => {
            const size = leads.length > 1 ? `With size ${scenario.size}: ` : "";
            return (
                result.answer &&
                result.answer !== (await loadRun(id))?.answer &&
                answer(size + result.answer)
            );
        }),
    );
    return firsts.some(Boolean) ? firsts : answerList(runs);
}

/** @param {Run[]} runs */
export function studyWarnings(runs) {
    const shared = sharedWarnings(runs);
    const own = runs.flatMap((run) => {
        const texts = warningsOf(run).filter((text) => !shared.includes(text));
        const said =
            texts.length > 0 ? `: ${texts.join("\n")}` : run.shortfall && ` ${run.shortfall}.`;
        return said ? [warning("Run ", runLink(run), ` on ${systemOf(run)}${said}`)] : [];
    });
    return [...shared.map((text) => warning(text)), ...firstFew(own, "warnings")];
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
    const priced = runs.filter(({ result }) => typeof result.break_even_chip_hour === "number");
    const keys = ["chip_hour", "break_even_chip_hour", "break_even_with"];
    const ratios = ["relative_time", "relative_cost", "relative_energy", "scaling_efficiency"];
    return (
        priced.length > 0 &&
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
            const phrases = assumptions((await loadRun(first.id))?.notes);
            return phrases && card(`Assumptions for ${name}, as in run ${first.id}`, phrases);
        }),
    );
}
