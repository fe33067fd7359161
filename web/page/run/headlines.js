// The main figures of a run, each with its meaning and its change.

import { element } from "podsim/core/dom.js";
import { formatFigure, headlinesOf } from "podsim/core/fields.js";
import { format } from "podsim/core/format.js";
import { changeBetween, formatChange, isMoot } from "podsim/core/likeness.js";

/**
 * "+12.5% on run 3"
 * @param {string | undefined} change
 * @param {string} yardstick
 */
function changeOn(change, yardstick) {
    return change && element("em", {}, `${change === "same" ? "as" : `${change} on`} ${yardstick}`);
}

/**
 * @param {Catalog} catalog
 * @param {Run} run
 * @param {Run} [base]
 * @param {Run["result"]} [healthy]
 */
export function headlines(catalog, run, base, healthy) {
    const figures = headlinesOf(catalog, [run]).map((field) =>
        element(
            "div",
            { class: isMoot(run, field.key) ? "tile figure moot" : "tile figure" },
            element("small", {}, field.label),
            element("b", {}, formatFigure(run, field)),
            base && changeOn(changeBetween(run, base, field.key), `run ${base.id}`),
            healthy &&
                changeOn(
                    formatChange(run.result[field.key], healthy[field.key]),
                    `healthy (${format(healthy[field.key], field.unit).replace(" ", "\u00a0")})`,
                ),
            field.meaning && element("small", { class: "meaning" }, field.meaning),
        ),
    );
    return element("div", { class: "tiles figures" }, ...figures);
}
