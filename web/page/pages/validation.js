// The page of predictions against measurements.

import { plot } from "podsim/charts/plot.js";
import { card, cards, element, heading, note, question, wideCard } from "podsim/core/dom.js";
import { fieldOf } from "podsim/core/fields.js";
import { capitalised, counted, format } from "podsim/core/format.js";
import { groupBy } from "podsim/core/runs.js";
import { column, table } from "podsim/core/table.js";
import { answer, warning } from "podsim/core/wording.js";

const WORST_AT_FIRST = 15;
const CLOSE = 0.1;
const HELD_OUT =
    "The constants were fitted to the measurements that come with podsim, so predictions of those " +
    "look better than new ones will. A held-out error has the row's source left out of the fit.";

/** @param {Measurement} row */
function errorOf({ predicted, measured }) {
    return predicted / measured - 1;
}

/** @param {Measurement[]} rows */
function isHeldOut(rows) {
    return rows.every((row) => typeof row.held_out_error === "number");
}

/** @param {Measurement} row */
function heldOutErrorOf(row) {
    return row.held_out_error ?? Math.abs(errorOf(row));
}

/**
 * @param {Measurement[]} rows
 * @param {(row: Measurement) => number} measure
 */
function closeness(rows, measure) {
    const close = rows.filter((row) => Math.abs(measure(row)) <= CLOSE).length;
    return `${close} of ${counted(rows.length, "prediction")} are within ${format(CLOSE, "fraction")}.`;
}

/**
 * @param {Catalog} catalog
 * @param {Measurement[]} rows all of one group and one figure
 * @param {string[]} families of the whole page, so that each keeps its colour
 */
function scatterCards(catalog, rows, families) {
    const { label, unit } = fieldOf(catalog, rows[0].key);
    /**
     * @param {(row: Measurement) => number} yOf
     * @returns {import("podsim/charts/plot.js").Series[]}
     */
    const seriesOf = (yOf) =>
        families.map((name) => ({
            name,
            style: "dots",
            points: rows
                .filter(({ family }) => family === name)
                .map((row) => ({ x: row.measured, y: yOf(row), name: row.source })),
        }));
    const values = rows
        .flatMap(({ measured, predicted }) => [measured, predicted])
        .sort((a, b) => a - b);
    const diagonal = [values[0], values[values.length - 1]].map((value) => ({
        x: value,
        y: value,
    }));
    const title = `${capitalised(rows[0].group)}, ${label.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase())}`;
    const errorName = isHeldOut(rows) ? "Held-out error" : "Error";
    const measured = { label: `${label}, measured`, unit, log: true };
    return [
        card(
            `${title}: as predicted`,
            plot(measured, { label: `${label}, predicted`, unit, log: true }, [
                ...seriesOf((row) => row.predicted),
                { name: "exact", style: "guide", points: diagonal },
            ]),
            note(closeness(rows, errorOf)),
        ),
        card(
            `${title}: ${errorName.toLowerCase()}`,
            plot(measured, { label: errorName, unit: "fraction" }, seriesOf(heldOutErrorOf)),
            note(closeness(rows, heldOutErrorOf)),
        ),
    ];
}

/**
 * @param {Catalog} catalog
 * @param {Measurement[]} rows
 */
function rowsTable(catalog, rows) {
    /**
     * @param {string} label
     * @param {"measured" | "predicted"} key
     */
    const figure = (label, key) => ({
        ...column(label, key, "number"),
        show: (/** @type {Measurement} */ row) => format(row[key], fieldOf(catalog, row.key).unit),
    });
    return table(
        [
            ...(isHeldOut(rows) ? [column("Held-out error", "held_out_error", "fraction")] : []),
            { label: "Error", unit: "fraction", value: errorOf },
            figure("Measured", "measured"),
            figure("Predicted", "predicted"),
            { label: "Figure", value: (row) => fieldOf(catalog, row.key).label },
            column("Source", "source"),
            { ...column("Run", "command_line"), wraps: true },
        ],
        [...rows].sort((a, b) => heldOutErrorOf(b) - heldOutErrorOf(a)),
        WORST_AT_FIRST,
    );
}

/**
 * The rows of several commands may have been joined. The first of each has its answer.
 * @param {Measurement[]} rows
 */
function answersOf(rows) {
    const starts = rows.flatMap((row, index) => (row.answer ? [index] : []));
    if (starts.length < 2) return [answer(rows[0].answer ?? closeness(rows, heldOutErrorOf))];
    return starts.map((start, index) => {
        const own = rows.slice(start, starts[index + 1]);
        const commands = new Set(own.map(({ group }) => group.split(",")[0]));
        return answer(`${capitalised([...commands].join(", "))}. ${rows[start].answer}`);
    });
}

/**
 * @param {Catalog} catalog
 * @param {Measurement[]} rows
 */
export function validationPage(catalog, rows) {
    const groups = [...groupBy(rows, ({ group, key }) => `${group}\n${key}`).values()];
    const families = [...new Set(rows.map(({ family }) => family))].sort();
    const warnings = new Set(rows.flatMap((row) => row.warnings ?? []));
    return [
        question(catalog.questions.validate),
        heading("Predicted against measured", counted(rows.length, "measurement")),
        ...answersOf(rows),
        ...[...warnings].map((text) => warning(text)),
        isHeldOut(rows) && element("p", { class: "note trust" }, HELD_OUT),
        cards(
            ...groups.flatMap((members) => scatterCards(catalog, members, families)),
            wideCard("Measurements, worst first", rowsTable(catalog, rows)),
        ),
    ];
}
