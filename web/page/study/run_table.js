// Runs as tables.

import { element } from "podsim/core/dom.js";
import { numericFiguresOf } from "podsim/core/fields.js";
import { capitalised } from "podsim/core/format.js";
import {
    LAYOUT_OPTIONS,
    layoutOf,
    runLink,
    settingOf,
    storedAt,
    systemOf,
    varyingOptions,
    workloadOf,
} from "podsim/core/runs.js";
import { column, table } from "podsim/core/table.js";

const MAX_FIGURES = 6;

/** @typedef {import("podsim/core/table.js").Column<Run>} Column */

/** @type {Column} */
const ID_COLUMN = { label: "Run", value: (run) => run.id, show: runLink };

/** @type {Column[]} */
const SYSTEM_COLUMNS = [{ label: "System", value: systemOf }, column("Chips", "chips", "count")];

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
    return table(
        [
            ID_COLUMN,
            workload,
            ...optionalColumn(runs, "Label", (run) => run.label),
            ...SYSTEM_COLUMNS,
            column("Time", "time_s", "seconds"),
            ...optionalColumn(runs, "Faults", (run) => settingOf(run, "fault")),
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
        (option) => option !== "system" && !(hasLayout && LAYOUT_OPTIONS.includes(option)),
    );
    const figures = numericFiguresOf(catalog, runs).slice(0, MAX_FIGURES);
    return table(
        [
            ID_COLUMN,
            ...optionalColumn(runs, "Label", (run) => run.label),
            ...SYSTEM_COLUMNS.filter(({ value }) =>
                runs.some((run) => value(run) !== value(runs[0])),
            ),
            ...options.map((option) => ({
                label: capitalised(option),
                value: (/** @type {Run} */ run) =>
                    option === "size" ? run.result.size_bytes : settingOf(run, option),
                show: (/** @type {Run} */ run) => settingOf(run, option),
            })),
            ...figures.map(({ key, label, unit }) => ({
                label,
                unit,
                value: (/** @type {Run} */ run) => run.result[key],
            })),
            ...optionalColumn(runs, "Layout", layoutOf),
        ],
        runs,
    );
}
