// Runs that span many requests or jobs: their latencies, and what was going on when.

import { bars } from "podsim/charts/bars.js";
import { plot, steppedSeries } from "podsim/charts/plot.js";
import { card, note, wideCard } from "podsim/core/dom.js";
import { format, titleOf } from "podsim/core/format.js";

/** @type {Record<string, string>} */
const LATENCY_NAMES = {
    ttft_s: "Time to first token",
    tpot_s: "Time per output token",
    latency_s: "Time to last token",
};

/**
 * @param {string} label
 * @param {number[]} quantiles evenly spaced from the least to the greatest
 */
function latencyCard(label, quantiles) {
    const last = quantiles.length - 1;
    const points = quantiles.map((x, index) => ({ x, y: index / last }));
    /** @param {number} share */
    const at = (share) => format(quantiles[Math.round(share * last)], "seconds");
    return card(
        label,
        plot(
            { label, unit: "seconds" },
            { label: "Requests at or below", unit: "fraction", max: 1 },
            [{ name: "Requests", points, style: "line" }],
        ),
        note(`Median ${at(0.5)}, 90th percentile ${at(0.9)}, 99th ${at(0.99)}, longest ${at(1)}.`),
    );
}

/** @param {RunDetail} run */
export function latencyCards({ notes }) {
    return Object.entries(notes.latency_quantiles ?? {})
        .filter(([, quantiles]) => quantiles.length > 1)
        .map(([key, quantiles]) => latencyCard(LATENCY_NAMES[key] ?? titleOf(key), quantiles));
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
    return (
        result.binding_pool &&
        card(
            "What each pool carries alone",
            bars(
                { label: "Requests/s", unit: "number" },
                parts.filter(([, rate]) => rate > 0),
            ),
            note(
                `Bound by ${result.binding_pool}. Transfer is the links that move the KV cache between the pools.`,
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
