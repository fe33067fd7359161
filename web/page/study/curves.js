// How a figure moves across runs: with size, with chips, with load, or with any option.

import { bars } from "podsim/charts/bars.js";
import { releaseCharts } from "podsim/charts/box.js";
import { plot } from "podsim/charts/plot.js";
import { card, chooser, controls, element, fill, note } from "podsim/core/dom.js";
import { numericFiguresOf } from "podsim/core/fields.js";
import { isLikeWithLike } from "podsim/core/likeness.js";
import {
    describe,
    groupBy,
    isOfLayout,
    leadsSearch,
    seriesOf,
    varyingOptions,
} from "podsim/core/runs.js";
import { flagOf, sharedWarnings, warning } from "podsim/core/wording.js";

const MAX_BARS = 40;

/** Options that follow from the size of the system, and so don't start another scaling curve. */
const FOLLOW_SIZE = ["system", "slices", "batch", "concurrency"];

/** @typedef {import("podsim/charts/plot.js").Series} Series */

/**
 * A curve for each name, through its runs. No line joins runs that stand one above the other.
 * @param {Run[]} runs
 * @param {(run: Run) => string} nameOf
 * @param {(run: Run) => number} xOf
 * @param {string} yKey
 * @returns {Series[]}
 */
function curves(runs, nameOf, xOf, yKey) {
    const shared = sharedWarnings(runs);
    return [...groupBy(runs, nameOf)].map(([name, members]) => {
        const points = members
            .filter((run) => typeof run.result[yKey] === "number")
            .map((run) => ({
                x: xOf(run),
                y: run.result[yKey],
                run: run.id,
                flag: flagOf(run, shared),
            }))
            .sort((a, b) => a.x - b.x);
        const areRivals = points.some(({ x }, index) => x === points[index - 1]?.x);
        return { name, style: areRivals ? "dots" : "curve", points };
    });
}

/**
 * Names runs by the options that vary among them, but for those along the curve.
 * @param {Run[]} runs
 * @param {string[]} along
 */
function namer(runs, along) {
    const options = varyingOptions(runs).filter((option) => !along.includes(option));
    return (/** @type {Run} */ run) => describe(run, options);
}

/** @param {Series[]} series */
function anyCurve(series) {
    return series.some(({ points }) => points.some(({ x }) => x !== points[0].x));
}

const SERVING_LOAD = ["concurrency", "rate", "count"];

/** The fixed curves of commands. Runs on one curve differ only in the options `along`. */
const STANDARD_CURVES = [
    {
        title: "Bandwidth against size",
        along: ["size"],
        xKey: "size_bytes",
        yKey: "busbw_Bps",
        logX: true,
    },
    {
        title: "Time against size",
        along: ["size"],
        xKey: "size_bytes",
        yKey: "time_s",
        logX: true,
        logY: true,
    },
    {
        title: "Latency against load",
        along: ["load"],
        xKey: "offered",
        yKey: "latency_s",
        logY: true,
    },
    { title: "Throughput against load", along: ["load"], xKey: "offered", yKey: "accepted" },
    {
        title: "First token against throughput",
        along: SERVING_LOAD,
        xKey: "output_tokens_per_s",
        yKey: "ttft_p99_s",
        logY: true,
    },
    {
        title: "Later tokens against throughput",
        along: SERVING_LOAD,
        xKey: "output_tokens_per_s",
        yKey: "tpot_s",
    },
];

/**
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export function standardCurveCards(catalog, runs) {
    const fields = new Map(numericFiguresOf(catalog, runs).map((field) => [field.key, field]));
    return STANDARD_CURVES.map(({ title, along, xKey, yKey, logX, logY }) => {
        const [x, y] = [fields.get(xKey), fields.get(yKey)];
        if (!x || !y) return undefined;
        const name = namer(runs, along);
        const series = curves(
            runs,
            (run) => name(run) || run.system,
            (run) => run.result[xKey],
            yKey,
        );
        return (
            anyCurve(series) && card(title, plot({ ...x, log: logX }, { ...y, log: logY }, series))
        );
    });
}

/**
 * Names the curve that a run is on as systems grow. In a search, whatever follows from the size is
 * on one curve, so a run is named by the first of its search.
 * @param {Run[]} runs
 */
function scalingNamer(runs) {
    /** @type {Map<Run, Run>} */
    const leads = new Map();
    runs.forEach((run, index) => {
        const follows =
            run.result.series && !leadsSearch(run) && runs[index - 1]?.study === run.study;
        leads.set(run, (follows && leads.get(runs[index - 1])) || run);
    });
    const firsts = [...new Set(leads.values())];
    const options = varyingOptions(firsts).filter(
        (option) => !FOLLOW_SIZE.includes(option) && !isOfLayout(firsts, option),
    );
    return (/** @type {Run} */ run) =>
        [
            seriesOf(run),
            !run.result.series && run.system.endsWith(":twisted") && "twisted",
            describe(leads.get(run) ?? run, options),
        ]
            .filter(Boolean)
            .join(", ");
}

/** Deployments that were given no load are judged full, as in their answer. */
const SCALING_WHEN_FULL = {
    Time: ["tpot_s", "latency_s"],
    Cost: ["cost_per_million_when_full"],
    Throughput: ["output_per_s_when_full"],
};

/** For each scaling chart, the figures that could fill it, the best first. */
const SCALING = {
    Time: ["total_s", "tpot_s", "latency_s", "time_s"],
    Cost: ["total_cost", "cost_per_million_tokens", "cost_per_million_queries", "cost"],
    Energy: [
        "total_energy_j",
        "energy_per_million_tokens_j",
        "energy_per_million_queries_j",
        "energy_j",
    ],
    Throughput: [
        "tokens_per_s",
        "samples_per_s",
        "output_tokens_per_s",
        "queries_per_s",
        "busbw_Bps",
        "goodput",
    ],
};

/**
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export function scalingCards(catalog, runs) {
    const fields = numericFiguresOf(catalog, runs);
    const bySize = [...groupBy(runs, (run) => run.chips).values()];
    const name = scalingNamer(runs);
    const areFull = runs.every(({ result }) => result.output_per_s_when_full);
    return Object.entries(areFull ? SCALING_WHEN_FULL : SCALING).map(([title, keys]) => {
        const field = keys
            .map((key) => fields.find((each) => each.key === key))
            .find((each) => each && bySize.every((rivals) => isLikeWithLike(rivals, each.key)));
        const series = field ? curves(runs, name, (run) => run.chips, field.key) : [];
        return (
            field &&
            anyCurve(series) &&
            card(
                `${title} as systems grow`,
                plot(
                    { label: "Chips", unit: "count", log: true },
                    { ...field, log: title === "Time" || title === "Throughput" },
                    series,
                ),
            )
        );
    });
}

/**
 * Any figure, run by run.
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export function sideBySideCard(catalog, runs) {
    const fields = numericFiguresOf(catalog, runs);
    if (fields.length === 0) return undefined;
    const name = namer(runs, []);
    const shared = sharedWarnings(runs);
    const holder = element("div");

    /** @param {Field} field */
    function show(field) {
        const having = runs.filter((run) => typeof run.result[field.key] === "number");
        fill(
            holder,
            !isLikeWithLike(having, field.key) &&
                warning("These are totals of different amounts of work."),
            bars(
                field,
                having
                    .slice(0, MAX_BARS)
                    .map((run) => [
                        name(run) || run.label || `run ${run.id}`,
                        run.result[field.key],
                        run.id,
                        flagOf(run, shared),
                    ]),
            ),
            having.length > MAX_BARS &&
                note(`The first ${MAX_BARS} of ${having.length} runs are drawn.`),
        );
    }
    const first = fields.find(({ key }) => isLikeWithLike(runs, key)) ?? fields[0];
    show(first);
    const choices = chooser(
        "Figure",
        fields.map((field) => [field.label, field]),
        (field) => {
            show(field);
            releaseCharts();
        },
        first,
    );
    return card("Side by side", controls(choices), holder);
}
