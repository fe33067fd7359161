// Tables that sort by any column.

import { button, element, fill } from "podsim/core/dom.js";
import { format, formatNumber } from "podsim/core/format.js";

const ROWS_AT_FIRST = 50;
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => unknown} value what is sorted, and shown unless there is a `show`
 * @property {Unit} [unit] text if absent
 * @property {(row: Row) => Node | string} [show]
 * @property {boolean} [wraps] for long text
 */

/**
 * A column that shows one property of its rows.
 * @param {string} label
 * @param {string} key
 * @param {Unit} [unit]
 * @returns {Column<any>}
 */
export function column(label, key, unit) {
    return { label, unit, value: (row) => row[key] };
}

/**
 * @param {unknown} a
 * @param {unknown} b
 */
function compare(a, b) {
    if (typeof a === "number" && typeof b === "number") return a - b;
    if (typeof a === "number" || typeof b === "number") return typeof a === "number" ? -1 : 1;
    return NATURAL_ORDER.compare(format(a, "text"), format(b, "text"));
}

/** @param {Column<any>} shown */
function alignment({ unit, wraps }) {
    if (wraps) return { class: "prose" };
    return { class: unit && unit !== "text" ? "number" : "text" };
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row} row
 */
function rowOf(columns, row) {
    const cells = columns.map((each) =>
        element(
            "td",
            alignment(each),
            each.show?.(row) ?? format(each.value(row), each.unit ?? "text"),
        ),
    );
    return element("tr", {}, ...cells);
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows in the order to show first
 * @param {number} [limit] the rest wait behind a button
 */
export function table(columns, rows, limit = ROWS_AT_FIRST) {
    const ordered = [...rows];
    const body = element("tbody");
    const draw = () => fill(body, ...ordered.slice(0, limit).map((row) => rowOf(columns, row)));

    /** @type {HTMLElement[]} */
    const headers = columns.map((each, index) =>
        element(
            "th",
            { scope: "col", ...alignment(each) },
            button(each.label, () => sortBy(index)),
        ),
    );

    /** @param {number} index */
    function sortBy(index) {
        const sign = headers[index].getAttribute("aria-sort") === "ascending" ? -1 : 1;
        for (const header of headers) header.removeAttribute("aria-sort");
        headers[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
        const { value } = columns[index];
        ordered.sort((a, b) => sign * compare(value(a), value(b)));
        draw();
    }

    const more = button(`Show all ${formatNumber(rows.length)}`, () => {
        limit = rows.length;
        more.remove();
        draw();
    });
    draw();
    const grid = element("table", {}, element("thead", {}, element("tr", {}, ...headers)), body);
    return element(
        "div",
        { class: "table" },
        element("div", { class: "scroll" }, grid),
        rows.length > limit && more,
    );
}

/**
 * Names beside their values.
 * @param {[string, string][]} pairs
 */
export function definitions(pairs) {
    const rows = pairs.map(([name, value]) =>
        element("div", {}, element("dt", {}, name), element("dd", {}, value)),
    );
    return element("dl", {}, ...rows);
}
