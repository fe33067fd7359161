// Runs that span many requests or jobs: their latencies, and what was going on when.

import { bars } from "podsim/charts/bars.js";
import { plot, steppedSeries } from "podsim/charts/plot.js";
import { card, note, wideCard } from "podsim/core/dom.js";
import { format, titleOf } from "podsim/core/format.js";

const MOST_TRANSFER_DRAWN = 3; // times the larger pool; a longer bar would dwarf the pools'

/** @type {Record<string, string>} */
const LATENCY_NAMES = {
    ttft_s: "Time to first token",
    tpot_s: "Time per output token",
    latency_s: "Time to last token",
};

/**
 * @param {string} label
 * @param {number[]} quantiles evenly spaced from the least to the greatest
 * @param {number} [targetS] for the 99th percentile
 */
function latencyCard(label, quantiles, targetS) {
    const last = quantiles.length - 1;
    const points = quantiles.map((x, index) => ({ x, y: index / last }));
    const target = targetS ? [0, 1].map((y) => ({ x: targetS, y })) : [];
    /** @param {number} share */
    const at = (share) => format(quantiles[Math.round(share * last)], "seconds");
    return card(
        label,
        plot(
            { label, unit: "seconds" },
            { label: "Requests at or below", unit: "fraction", max: 1 },
            [
                { name: "requests", points, style: "line" },
                {
                    name: `p99 target, ${format(targetS, "seconds")}`,
                    points: target,
                    style: "guide",
                },
            ],
        ),
        note(`Median ${at(0.5)}, 90th percentile ${at(0.9)}, 99th ${at(0.99)}, longest ${at(1)}.`),
    );
}

/** @param {RunDetail} run */
export function latencyCards({ notes, option_values: options }) {
    return Object.entries(notes.latency_quantiles ?? {})
        .filter(([, quantiles]) => quantiles.length > 1)
        .map(([key, quantiles]) =>
            latencyCard(
                LATENCY_NAMES[key] ?? titleOf(key),
                quantiles,
                options[key.replace(/_s$/, "")],
            ),
        );
}

/**
 * Of a deployment that is split into a pool for prompts and one for decoding.
 * @param {RunDetail} run
 */
export function poolsCard({ result }) {
    /** @type {[string, number][]} */
    const parts = ["prefill", "transfer", "decode"].map((part) => [
        part,
        result[`${part}_capacity_per_s`],
    ]);
    const [[, prefill], [, transfer], [, decode]] = parts;
    const isOffScale = transfer > MOST_TRANSFER_DRAWN * Math.max(prefill, decode);
    return (
        result.binding_pool &&
        card(
            "What each pool carries alone",
            bars(
                { label: "Requests/s", unit: "number" },
                parts.filter(([part, rate]) => rate > 0 && !(isOffScale && part === "transfer")),
            ),
            note(
                `Bound by ${result.binding_pool}.`,
                transfer > 0 &&
                    ` The links that transfer the KV cache between the pools carry ${format(transfer, "number")} requests a second.`,
            ),
        )
    );
}

/** @param {RunDetail} run */
export function occupancyCard({ command, chips, notes: { occupancy } }) {
    if (!occupancy) return undefined;
    const series = steppedSeries(occupancy.series, occupancy.interval_s, "stack").map((each) => ({
        ...each,
        name: titleOf(each.name),
    }));
    /** @type {import("podsim/charts/axes.js").ChartAxis} */
    const time = { label: "Time", unit: "seconds", max: series[0]?.points.at(-1)?.x };
    if (command === "fleet") {
        return wideCard(
            "Fleet occupancy",
            plot(time, { label: "Chips", unit: "count", max: chips }, series),
        );
    }
    return card(
        "Requests in the system",
        plot(time, { label: "Requests", unit: "number" }, series),
    );
}
