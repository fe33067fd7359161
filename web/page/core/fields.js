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
    "answer",
]);

/**
 * The figures that answer each command's question, most telling first.
 * @type {Record<string, string>}
 */
const HEADLINES = {
    collective: "time_s busbw_Bps bound_fraction max_link_utilization energy_j cost",
    traffic: "offered accepted latency_s latency_p99_s max_link_utilization",
    matmul: "time_s flops_per_s utilization energy_j cost",
    train: `time_s tokens_per_s samples_per_s mfu total_s total_cost cost_per_million_tokens
        energy_per_million_tokens_j memory_bytes`,
    infer: `max_rate_per_s output_per_s_when_full cost_per_million_when_full
        output_tokens_per_s queries_per_s ttft_p99_s tpot_p99_s cost_per_million_tokens
        energy_per_million_tokens_j cost_per_million_queries energy_per_million_queries_j
        capacity_per_s latency_p99_s`,
    replay: "time_s recorded_s operations max_link_utilization energy_j cost",
    fleet: "goodput utilization failures wait_s energy_j cost",
};

const HEADLINE_COUNT = 7;

/**
 * What a command's time, cost and energy are of.
 * @type {Record<string, string>}
 */
const SPANS = {
    collective: "the collective",
    matmul: "the matmul",
    traffic: "the simulated span",
    train: "a step",
    infer: "the simulated span",
    replay: "the trace",
    fleet: "the fleet's horizon",
};
const OF_SPAN = new Set(["time_s", "cost", "energy_j"]);

/** @type {Record<string, string>} */
const MEANINGS = {
    mfu: "the model's arithmetic, as a share of the chips' peak",
    goodput: "the share of jobs' time, once started, that became work which was kept",
    bound_fraction: "the bound is the least time that the links' bandwidth allows",
    busbw_Bps: "a chip's rate, scaled as nccl-tests scales it",
    total_s: "the whole job, with failures",
    ttft_p99_s: "99 requests in 100 wait no longer",
    max_rate_per_s: "the highest load at which the p99 targets hold",
    output_per_s_when_full: "no load was given, so the other figures are of one request at a time",
    offered: "a share of one link's bandwidth, for each chip",
};

/** @type {Field[]} */
const DERIVED = [
    { key: "energy_per_million_tokens_j", label: "energy of a million tokens", unit: "joules" },
    { key: "energy_per_million_queries_j", label: "energy of a million queries", unit: "joules" },
];

/**
 * Give a result its energy as it has its cost: by the million, so that less is better.
 * @param {Run["result"]} result
 */
export function addDerivedFigures(result) {
    if (result.tokens_per_j > 0) result.energy_per_million_tokens_j = 1e6 / result.tokens_per_j;
    if (result.queries_per_s > 0 && result.power_w > 0)
        result.energy_per_million_queries_j = (1e6 * result.power_w) / result.queries_per_s;
}

/** @param {Run} run */
export function timeMeaningOf({ command }) {
    return SPANS[command];
}

/**
 * @param {Catalog} catalog
 * @param {string} key
 * @param {Run[]} [runs] whose figure it is
 * @returns {Field}
 */
export function fieldOf(catalog, key, runs = []) {
    const known = [...catalog.fields, ...DERIVED].find((field) => field.key === key);
    if (!known) return { key, label: titleOf(key), unit: "number" };
    const spans = new Set(runs.map(timeMeaningOf));
    const currencies = new Set(runs.map(({ result }) => result.currency).filter(Boolean));
    const label = [
        capitalised(known.label),
        OF_SPAN.has(key) && spans.size === 1 && `of ${[...spans]}`,
        known.unit === "money" && currencies.size > 0 && `(${[...currencies].join(", ")})`,
    ];
    return { ...known, label: label.filter(Boolean).join(" "), meaning: MEANINGS[key] };
}

/** @param {Run} run */
function headlineKeys({ command }) {
    return (HEADLINES[command] ?? "time_s").split(/\s+/);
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
    const ordered = new Set([...headlineKeys(runs[0]).filter((key) => keys.has(key)), ...keys]);
    return [...ordered]
        .filter((key) => !BOOKKEEPING.has(key))
        .map((key) => fieldOf(catalog, key, runs));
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
 * The few figures that answer the runs' question.
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export function headlinesOf(catalog, runs) {
    return numericFiguresOf(catalog, runs)
        .filter(({ key }) => headlineKeys(runs[0]).includes(key))
        .slice(0, HEADLINE_COUNT);
}

/**
 * @param {Run} run
 * @param {Field} field
 */
export function formatFigure(run, field) {
    return format(run.result[field.key], field.unit);
}
