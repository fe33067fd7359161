// A plan's trade-off: what each candidate costs against how long it takes.

import { plot } from "podsim/charts/plot.js";
import { card, note } from "podsim/core/dom.js";
import { counted, formatSetting } from "podsim/core/format.js";
import { familyOf, groupBy } from "podsim/core/runs.js";
import { flagOf, sharedWarnings } from "podsim/core/wording.js";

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
 * The stored run of a candidate, if it was among the best.
 * @param {Run[]} runs
 * @param {Candidate} candidate
 */
function runOf(runs, { system, layout }) {
    return runs.find(
        ({ result }) =>
            system ===
                (result.slices > 1 ? `${result.system} x ${result.slices}` : result.system) &&
            layout === result.layout_options,
    );
}

/**
 * @param {Run[]} runs
 * @param {Candidate[]} candidates
 * @param {"cost" | "energy_j"} key
 * @returns {Series[]}
 */
function seriesOf(runs, candidates, key) {
    const shared = sharedWarnings(runs);
    /** @param {Candidate[]} members */
    const pointsOf = (members) =>
        members.flatMap((each) => {
            const [y, run] = [each[key], runOf(runs, each)];
            const breaks = each.breaks ? `, past --${each.breaks}` : "";
            const name = `${each.system} ${formatSetting(each.layout)}${breaks}`;
            const flag = run && flagOf(run, shared);
            return y && each.time_s ? [{ x: each.time_s, y, name, run: run?.id, flag }] : [];
        });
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
        {
            name: "the pick",
            style: "ring",
            points: pointsOf(allowed).filter(({ run }) => run === runs[0].id),
        },
    );
    return series.some(({ points }) => points.length > 0) ? series : [];
}

/**
 * @param {Run[]} runs the best first
 * @param {Candidate[]} simulated
 */
export function tradeOffCards(runs, simulated) {
    // An overloaded deployment has no latency, and would be drawn as the cheapest.
    const candidates = simulated.filter(({ breaks }) => breaks !== "rate");
    const overloaded = simulated.length - candidates.length;
    const [{ command, result }] = runs;
    const unit = result.queries_per_s
        ? "queries"
        : command === "infer"
          ? "output tokens"
          : "tokens";
    const work = result.total_s ? "the whole job" : `a million ${unit}`;
    const [costs, energies] = [
        seriesOf(runs, candidates, "cost"),
        seriesOf(runs, candidates, "energy_j"),
    ];
    /** @type {ChartAxis} */
    const time = {
        label: `Time of ${command === "infer" ? "a request" : work}`,
        unit: "seconds",
        log: true,
    };
    return [
        costs.length > 0 &&
            card(
                "Cost against time",
                plot(
                    time,
                    { label: `Cost of ${work} (${result.currency})`, unit: "money", tight: true },
                    costs,
                ),
                note(
                    "Lower and further left is better. Nothing beats a point on the line in both. A click on a point opens its run, if it is in the table.",
                    overloaded > 0 &&
                        ` Overloaded and not drawn: ${counted(overloaded, "candidate")}.`,
                ),
            ),
        energies.length > 0 &&
            card(
                "Energy against time",
                plot(time, { label: `Energy of ${work}`, unit: "joules", tight: true }, energies),
            ),
    ];
}
