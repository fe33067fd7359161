// The figures of results: their labels and units, from the fields table.

import { capitalised, format, titleOf } from "podsim/core/format.js";

/** Keys that say which run it is and how it was computed, not how the system did. */
const BOOKKEEPING = new Set([
    "command",
    "system",
    "chips",
    "run_id",
    "label",
    "time_ps",
    "digest",
    "currency",
    "engine",
]);

/**
 * The figures that answer each command's question, most telling first.
 * @type {Record<string, string>}
 */
const HEADLINES = {
    collective: "time_s busbw_Bps bound_fraction max_link_utilization energy_j cost",
    traffic: "offered accepted latency_s latency_p99_s max_link_utilization",
    matmul: "time_s flops_per_s utilization energy_j cost",
    train: "time_s tokens_per_s mfu total_s total_cost memory_bytes energy_j cost",
    infer: "output_tokens_per_s ttft_s ttft_p99_s tpot_s tpot_p99_s cost_per_million_tokens",
    replay: "time_s recorded_s operations max_link_utilization energy_j cost",
    fleet: "goodput utilization failures wait_s energy_j cost",
};

/**
 * @param {Catalog} catalog
 * @param {string} key
 * @param {string} [currency]
 * @returns {Field}
 */
export function fieldOf(catalog, key, currency) {
    const known = catalog.fields.find((field) => field.key === key);
    if (!known) return { key, label: titleOf(key), unit: "number" };
    const label = capitalised(known.label);
    return {
        ...known,
        label: known.unit === "money" && currency ? `${label} (${currency})` : label,
    };
}

/**
 * Every plain figure that any of the runs has, headlines first.
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export function figuresOf(catalog, runs) {
    const keys = new Set(
        runs.flatMap(({ result }) =>
            Object.keys(result).filter((key) => typeof result[key] !== "object"),
        ),
    );
    const headlines = (HEADLINES[runs[0].command] ?? "time_s").split(" ");
    const ordered = new Set([...headlines.filter((key) => keys.has(key)), ...keys]);
    const currencies = new Set(runs.map((run) => run.result.currency).filter(Boolean));
    const currency = [...currencies].join(", ");
    return [...ordered]
        .filter((key) => !BOOKKEEPING.has(key))
        .map((key) => fieldOf(catalog, key, currency));
}

/**
 * The figures that can go on an axis.
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export function numericFiguresOf(catalog, runs) {
    return figuresOf(catalog, runs).filter(({ key }) =>
        runs.some((run) => typeof run.result[key] === "number"),
    );
}

/**
 * @param {Run} run
 * @param {Field} field
 */
export function formatFigure(run, field) {
    return format(run.result[field.key], field.unit);
}
