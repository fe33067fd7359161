// Runs as tables.

import { element, note } from "podsim/core/dom.js";
import { headlinesOf, timeMeaningOf } from "podsim/core/fields.js";
import { capitalised, format } from "podsim/core/format.js";
import {
    isOfLayout,
    layoutOf,
    runLink,
    settingOf,
    settingsOf,
    storedAt,
    systemOf,
    varyingOptions,
    workloadOf,
} from "podsim/core/runs.js";
import { column, table } from "podsim/core/table.js";
import { WARNING_SIGN, flagOf, sharedWarnings, warningsOf } from "podsim/core/wording.js";

/** @typedef {import("podsim/core/table.js").Column<Run>} Column */

/** @type {Column[]} */
const SYSTEM_COLUMNS = [{ label: "System", value: systemOf }, column("Chips", "chips", "count")];

/**
 * The run's number, with its flag where no scrolling hides it.
 * @param {string[]} [shared] as for flagOf()
 * @returns {Column}
 */
function idColumn(shared) {
    /** @param {Run} run */
    function show(run) {
        const flag = flagOf(run, shared);
        const title = warningsOf(run).join("\n");
        const sign = flag && element("span", { class: "flag", title }, ` ${WARNING_SIGN} ${flag}`);
        return element("span", {}, runLink(run), sign);
    }
    return { label: "Run", value: (run) => run.id, show };
}

/**
 * A column of long text, or none if no run has any.
 * @param {Run[]} runs
 * @param {string} label
 * @param {(run: Run) => string | null} value
 * @returns {Column[]}
 */
function optionalColumn(runs, label, value) {
    return runs.some(value) ? [{ label, value, wraps: true }] : [];
}

/**
 * The columns that say which run a row is.
 * @param {Run[]} runs
 */
export function runColumns(runs) {
    return [
        idColumn(sharedWarnings(runs)),
        ...optionalColumn(runs, "Label", (run) => run.label),
        ...SYSTEM_COLUMNS.filter(({ value }) => runs.some((run) => value(run) !== value(runs[0]))),
    ];
}

/**
 * @param {Field} field
 * @returns {Column}
 */
export function figureColumn({ key, label, unit }) {
    return { label, unit, value: (run) => run.result[key] };
}

/**
 * Shows an option as it was typed, and sorts by what it stands for.
 * @param {string} label
 * @param {string} name of an option, or of a key of `set`
 * @param {(run: Run) => string} show
 * @returns {Column}
 */
function optionColumn(label, name, show) {
    return { label, show, value: (run) => run.option_values[name] ?? show(run) };
}

/**
 * A column for each key of `set` that differs.
 * @param {Run[]} runs
 */
function settingColumns(runs) {
    return [...new Set(runs.flatMap((run) => Object.keys(settingsOf(run))))]
        .filter((key) => runs.some((run) => settingsOf(run)[key] !== settingsOf(runs[0])[key]))
        .map((key) => optionColumn(key, key, (run) => settingsOf(run)[key] ?? ""));
}

/**
 * Runs of any commands, the latest first.
 * @param {Run[]} runs
 * @param {number} [rows] to show at first
 */
export function listingTable(runs, rows) {
    /** @type {Column} */
    const workload = {
        label: "Workload",
        value: workloadOf,
        show: (run) => element("a", { href: `#/run/${run.id}` }, workloadOf(run)),
    };
    const faults = optionColumn("Faults", "fault", (run) => settingOf(run, "fault"));
    return table(
        [
            idColumn(),
            workload,
            ...optionalColumn(runs, "Label", (run) => run.label),
            ...SYSTEM_COLUMNS,
            column("Time", "time_s", "seconds"),
            { label: "Of", value: timeMeaningOf },
            ...(runs.some((run) => settingOf(run, "fault")) ? [{ ...faults, wraps: true }] : []),
            { label: "Stored", value: storedAt },
        ],
        [...runs].reverse(),
        rows,
    );
}

/**
 * Runs of one command, with the options that differ and the main figures.
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export function resultsTable(catalog, runs) {
    const hasLayout = runs.some(layoutOf);
    const options = varyingOptions(runs).filter(
        (option) =>
            option !== "system" && option !== "slices" && !(hasLayout && isOfLayout(runs, option)),
    );
    const figures = headlinesOf(catalog, runs);
    /** @type {Column} */
    const error = {
        label: "p90 error",
        unit: "fraction",
        value: (run) => run.result.expected_error?.p90,
        show: (run) => format(run.result.expected_error?.p90, "fraction") || "not known",
    };
    const columns = [
        ...runColumns(runs),
        ...options.flatMap((option) =>
            option === "set"
                ? settingColumns(runs)
                : optionColumn(capitalised(option), option, (run) => settingOf(run, option)),
        ),
        ...figures.map(figureColumn),
        ...(runs.some(error.value) ? [error] : []),
        ...optionalColumn(runs, "Layout", layoutOf),
    ];
    const meanings = figures.flatMap(({ label, meaning }) =>
        meaning ? `${label}: ${meaning}. ` : [],
    );
    return element("div", {}, table(columns, runs), meanings.length > 0 && note(...meanings));
}
