// The page of predictions against measurements.

import { plot } from "podsim/charts/plot.js";
import { card, cards, heading, note, question, wideCard } from "podsim/core/dom.js";
import { fieldOf } from "podsim/core/fields.js";
import { counted, format } from "podsim/core/format.js";
import { groupBy } from "podsim/core/runs.js";
import { column, table } from "podsim/core/table.js";
import { answer } from "podsim/core/wording.js";

const WORST_AT_FIRST = 15;
const CLOSE = 0.1;

/** @param {Measurement} row */
function errorOf({ predicted, measured }) {
    return predicted / measured - 1;
}

/** @param {Measurement[]} rows */
function closeness(rows) {
    const close = rows.filter((row) => Math.abs(errorOf(row)) <= CLOSE).length;
    return `${close} of ${counted(rows.length, "prediction")} are within ${format(CLOSE, "fraction")}.`;
}

/**
 * @param {Catalog} catalog
 * @param {Measurement[]} rows all of one group and one figure
 */
function scatterCards(catalog, rows) {
    const { label, unit } = fieldOf(catalog, rows[0].key);
    /**
     * @param {(row: Measurement) => number} yOf
     * @returns {import("podsim/charts/plot.js").Series[]}
     */
    const seriesOf = (yOf) =>
        [...groupBy(rows, ({ family }) => family)].sort().map(([name, members]) => ({
            name,
            style: "dots",
            points: members.map((row) => ({ x: row.measured, y: yOf(row), name: row.source })),
        }));
    const values = rows
        .flatMap(({ measured, predicted }) => [measured, predicted])
        .sort((a, b) => a - b);
    const diagonal = [values[0], values[values.length - 1]].map((value) => ({
        x: value,
        y: value,
    }));
    const measured = { label: `${label}, measured`, unit, log: true };
    return [
        card(
            `${rows[0].group}: prediction`,
            plot(measured, { label: `${label}, predicted`, unit, log: true }, [
                ...seriesOf((row) => row.predicted),
                { name: "exact", style: "guide", points: diagonal },
            ]),
        ),
        card(
            `${rows[0].group}: error`,
            plot(measured, { label: "Error", unit: "fraction" }, seriesOf(errorOf)),
            note(closeness(rows)),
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
            { label: "Error", unit: "fraction", value: errorOf },
            figure("Measured", "measured"),
            figure("Predicted", "predicted"),
            { label: "Figure", value: (row) => fieldOf(catalog, row.key).label },
            column("Source", "source"),
            { ...column("Run", "command_line"), wraps: true },
        ],
        [...rows].sort((a, b) => Math.abs(errorOf(b)) - Math.abs(errorOf(a))),
        WORST_AT_FIRST,
    );
}

/**
 * @param {Catalog} catalog
 * @param {Measurement[]} rows
 */
export function validationPage(catalog, rows) {
    const groups = [...groupBy(rows, ({ group, key }) => `${group}\n${key}`).values()];
    return [
        question(catalog.questions.validate),
        heading("Predicted against measured", counted(rows.length, "measurement")),
        answer(closeness(rows)),
        cards(
            ...groups.flatMap((members) => scatterCards(catalog, members)),
            wideCard("Measurements, worst first", rowsTable(catalog, rows)),
        ),
    ];
}
