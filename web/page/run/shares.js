// What a run's time and memory are made of, each as one bar cut into parts.

import { sum } from "podsim/core/arithmetic.js";
import { card, element, note, problem, swatch } from "podsim/core/dom.js";
import { format, titleOf } from "podsim/core/format.js";
import { categoryColour } from "podsim/core/theme.js";

const VISIBLE_SHARE = 0.005;
const OVERFULL = 1.001; // parts that only rounding takes past the whole are not

/**
 * @param {[string, number][]} parts
 * @param {Unit} unit
 * @param {number} whole the length of the bar, unless the parts come to more
 */
function partsBar(parts, unit, whole) {
    const length = Math.max(whole, sum(parts.map(([, value]) => value)));
    const pieces = parts.map(([name, value], index) => {
        const piece = element("i", { title: name });
        piece.style.width = `${(100 * value) / length}%`;
        piece.style.background = categoryColour(index);
        return piece;
    });
    const limit = element("b");
    limit.style.left = `${(100 * whole) / length}%`;
    const rows = parts.flatMap(([name, value], index) => [
        swatch(categoryColour(index), name),
        element("span", {}, format(value, unit)),
        element("span", {}, format(value / whole, "fraction")),
    ]);
    return element(
        "div",
        {},
        element("div", { class: "parts" }, ...pieces, length > whole * OVERFULL && limit),
        element("div", { class: "parts-key" }, ...rows),
    );
}

/** @param {RunDetail} run */
export function breakdownCard({ time_parts: parts, time_s: timeS, span_s: spanS }) {
    return (
        parts.filter((part) => part.time_s > timeS * VISIBLE_SHARE).length > 1 &&
        card(
            "Where the time went",
            partsBar(
                parts.map(({ name, time_s: partS }) => [titleOf(name), partS]),
                "seconds",
                timeS,
            ),
            note(
                "Means over chips.",
                spanS > 0 && " Communication is exposed where no compute hides it.",
            ),
        )
    );
}

/** @param {RunDetail} run */
export function memoryCard({ notes, result }) {
    /** @type {Notes["memory"]} */
    const memory = notes.memory ?? result.memory;
    if (!memory) return undefined;
    const { capacity_bytes: capacity, ...parts } = memory;
    const used = sum(Object.values(parts));
    const verdict = `${format(used, "bytes")} of ${format(capacity, "bytes")}`;
    return card(
        "Memory of the fullest chip",
        partsBar(
            Object.entries(parts).map(([key, bytes]) => [titleOf(key), bytes]),
            "bytes",
            capacity,
        ),
        used > capacity ? problem(`Does not fit: ${verdict}.`) : note(`${verdict}.`),
    );
}
