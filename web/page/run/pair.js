// Two runs side by side.

import { chooser, controls, note, wideCard } from "podsim/core/dom.js";
import { formatFigure, numericFiguresOf } from "podsim/core/fields.js";
import { format } from "podsim/core/format.js";
import { changeBetween, isLikeWithLike } from "podsim/core/likeness.js";
import {
    describe,
    layoutOf,
    settingOf,
    systemOf,
    varyingOptions,
    workloadOf,
} from "podsim/core/runs.js";
import { column, table } from "podsim/core/table.js";
import { WARNING_SIGN } from "podsim/core/wording.js";

const FIGURES_AT_FIRST = 8;
/** These can differ without being asked to. */
const SIZES = ["chips", "batch", "ranks"];

/** @param {Run} run */
function nameOf(run) {
    return `Run ${run.id}${run.shortfall ? ` ${WARNING_SIGN} ${run.shortfall}` : ""}`;
}

/** @param {Run} run */
function summaryOf(run) {
    const changes = describe(run, ["rate", "load", "fault", "set"]);
    return `${workloadOf(run)} on ${systemOf(run)}${changes && `, ${changes}`}`;
}

/**
 * Opens the run beside any other.
 * @param {Catalog} catalog
 * @param {Run} run
 * @param {Run} [base]
 */
export function baseChooser({ runs }, run, base) {
    /** @type {[string, string][]} */
    const others = runs
        .filter(({ id }) => id !== run.id)
        .reverse()
        .map((other) => [`${nameOf(other)}: ${other.label || summaryOf(other)}`, `/${other.id}`]);
    /** @param {string} suffix */
    const open = (suffix) => {
        location.hash = `#/run/${run.id}${suffix}`;
    };
    return (
        others.length > 0 &&
        controls(chooser("Set beside", [["no run", ""], ...others], open, base && `/${base.id}`))
    );
}

/**
 * @param {Catalog} catalog
 * @param {Run} run
 * @param {Run} base
 */
export function pairCard(catalog, run, base) {
    const pair = [base, run];
    const options = varyingOptions(pair).map((option) => ({
        name: option,
        base: settingOf(base, option),
        run: settingOf(run, option),
    }));
    for (const name of SIZES.filter((key) => !options.some((option) => option.name === key)))
        if (run.result[name] !== base.result[name])
            options.push({
                name,
                base: format(base.result[name], "count"),
                run: format(run.result[name], "count"),
            });
    if (layoutOf(run) !== layoutOf(base))
        options.push({ name: "layout", base: layoutOf(base), run: layoutOf(run) });
    const figures = numericFiguresOf(catalog, [run, base])
        .filter(({ key }) => !SIZES.includes(key))
        .map((field) => ({
            name: field.label,
            base: formatFigure(base, field),
            run: formatFigure(run, field),
            change: isLikeWithLike(pair, field.key)
                ? changeBetween(run, base, field.key)
                : "other work",
        }));
    const made = wideCard(
        `Beside run ${base.id}`,
        table(
            [
                column("Option or figure", "name"),
                column(nameOf(base), "base"),
                column(nameOf(run), "run"),
                column("Change", "change"),
            ],
            [...options, ...figures],
            options.length + FIGURES_AT_FIRST,
        ),
        figures.some(({ change }) => change === "other work") &&
            note(
                run.command === base.command
                    ? "The runs do different amounts of work, so judge by rates and by figures per token."
                    : "The runs answer different questions, so their figures are not compared.",
            ),
    );
    made.classList.add("pair");
    return made;
}
