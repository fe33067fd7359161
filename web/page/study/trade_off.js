// A plan's trade-off: what each candidate costs against how long it takes.

import { plot } from "podsim/charts/plot.js";
import { card, note } from "podsim/core/dom.js";
import { formatSetting } from "podsim/core/format.js";
import { familyOf, groupBy } from "podsim/core/runs.js";

/** @typedef {import("podsim/charts/axes.js").ChartAxis} ChartAxis */
/** @typedef {import("podsim/charts/plot.js").Point} Point */
/** @typedef {import("podsim/charts/plot.js").Series} Series */

/**
 * The points that no other beats on both axes, from left to right.
 * @param {Point[]} points
 */
function frontier(points) {
    let lowest = Infinity;
    return [...points]
        .sort((a, b) => a.x - b.x || a.y - b.y)
        .filter(({ y }) => {
            const better = y < lowest;
            lowest = Math.min(lowest, y);
            return better;
        });
}

/**
 * @param {Candidate[]} candidates
 * @param {"cost" | "energy_j"} key
 * @returns {Series[]}
 */
function seriesOf(candidates, key) {
    /** @param {Candidate[]} members */
    const pointsOf = (members) =>
        members.map((each) => ({
            x: each.time_s,
            y: each[key],
            name: `${each.system} ${formatSetting(each.layout)}`,
        }));
    const allowed = candidates.filter(({ breaks }) => !breaks);
    /** @type {Series[]} */
    const series = [...groupBy(allowed, ({ system }) => familyOf(system))].map(
        ([name, members]) => ({ name, style: "dots", points: pointsOf(members) }),
    );
    series.push(
        {
            name: "past a limit",
            style: "ghosts",
            points: pointsOf(candidates.filter(({ breaks }) => breaks)),
        },
        { name: "best trade-offs", style: "guide", points: frontier(pointsOf(allowed)) },
    );
    return series.filter(({ points }) => points.length > 0);
}

/**
 * @param {Run} best
 * @param {Candidate[]} candidates all that were simulated
 */
export function tradeOffCards({ command, result }, candidates) {
    const work = result.total_s ? "the whole job" : "a million tokens";
    /** @type {ChartAxis} */
    const time = {
        label: `Time of ${command === "infer" ? "a request" : work}`,
        unit: "seconds",
        log: true,
    };
    return [
        card(
            "Cost against time",
            plot(
                time,
                { label: `Cost of ${work} (${result.currency})`, unit: "money", tight: true },
                seriesOf(candidates, "cost"),
            ),
            note("Lower and further left is better. Nothing beats a point on the line in both."),
        ),
        card(
            "Energy against time",
            plot(
                time,
                { label: `Energy of ${work}`, unit: "joules", tight: true },
                seriesOf(candidates, "energy_j"),
            ),
        ),
    ];
}
