// Sets of runs: what tells them apart, and how they group.

import { element } from "podsim/core/dom.js";
import { formatSetting } from "podsim/core/format.js";

/** Options that cannot change a result. */
const INCIDENTAL = new Set(["label", "fold", "sample"]);

/** Options whose values say what they are without the option's name. */
const SELF_EVIDENT = new Set(["command", "system", "op", "pattern", "model", "algorithm", "set"]);

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
export function groupBy(items, keyOf) {
    /** @type {Map<Key, Item[]>} */
    const groups = new Map();
    for (const item of items) {
        const key = keyOf(item);
        const group = groups.get(key) ?? [];
        group.push(item);
        groups.set(key, group);
    }
    return groups;
}

/**
 * @param {Run} run
 * @param {string} option
 */
export function settingOf(run, option) {
    return formatSetting(run.scenario[option]);
}

/**
 * The values of `set`, by key.
 * @param {Run} run
 * @returns {Record<string, string>}
 */
export function settingsOf({ scenario }) {
    return Object.fromEntries(
        Object.entries(scenario.set ?? {}).map(([key, value]) => [key, formatSetting(value)]),
    );
}

/**
 * Whether podsim chose the run's system and layout in a `compare` or a `plan`.
 * @param {Run} run
 */
export function isSearched({ study_command: command }) {
    return command === "compare" || command === "plan";
}

/**
 * Whether it is the first run of a `plan`, or of a `compare` at one message size.
 * @param {Run} run
 */
export function leadsSearch(run) {
    return isSearched(run) && (run.id === run.study || "too_close_to_call" in run.result);
}

/**
 * The options that are not the same in all the runs.
 * @param {Run[]} runs
 */
export function varyingOptions(runs) {
    const options = new Set(runs.flatMap((run) => Object.keys(run.scenario)));
    return [...options].filter(
        (option) =>
            !INCIDENTAL.has(option) &&
            runs.some((run) => settingOf(run, option) !== settingOf(runs[0], option)),
    );
}

/**
 * "tpu-v5p:4x4x4, tp 4"
 * @param {Run} run
 * @param {string[]} options
 */
export function describe(run, options) {
    return options
        .filter((option) => settingOf(run, option) !== "")
        .map((option) => (SELF_EVIDENT.has(option) ? "" : `${option} `) + settingOf(run, option))
        .join(", ");
}

/**
 * The kind of system, whatever its size: "tpu-v5p".
 * @param {string} system
 */
export function familyOf(system) {
    return system.split(":")[0];
}

/**
 * The system as a study names it.
 * @param {Run} run
 * @returns {string}
 */
export function seriesOf({ system, result }) {
    return result.series ?? familyOf(system);
}

/**
 * "all-reduce 1GiB", "train llama3-8b"
 * @param {Run} run
 */
export function workloadOf({ command, scenario, result }) {
    const { op, size, pattern, trace } = scenario;
    const file = trace?.split("/").findLast(Boolean);
    return [op ?? command, size, pattern, result.model, file].filter(Boolean).join(" ");
}

/**
 * "tpu-v5p:4x4x4", or "2 slices of tpu-v5p:4x4x4"
 * @param {Run} run
 */
export function systemOf({ system, scenario, result }) {
    return [
        Number(scenario.slices) > 1 && `${scenario.slices} slices of`,
        system,
        result.sites && `in ${result.sites} sites`,
        result.announced && "(announced)",
    ]
        .filter(Boolean)
        .join(" ");
}

/**
 * "fsdp 64, tp 4", or nothing for a run that has no layout.
 * @param {Run} run
 * @returns {string}
 */
export function layoutOf({ result }) {
    return (result.layout_options ?? "").replaceAll(" --", ", ").replace("--", "");
}

/** Options that a layout spells. */
export const LAYOUT_OPTIONS = [
    "dp",
    "fsdp",
    "tp",
    "pp",
    "vpp",
    "cp",
    "ep",
    "micro-batch",
    "recompute",
    "sequence-parallel",
    "etp",
    "schedule",
    "shard-optimizer",
    "prefill-chips",
    "prefill-tp",
    "recompute-layers",
    "prefill-ep",
];

/**
 * Whether an option is a part of the runs' layouts: a degree, or anything else that a search chose.
 * @param {Run[]} runs
 * @param {string} option
 */
export function isOfLayout(runs, option) {
    const wasChosen = (/** @type {Run} */ run) =>
        isSearched(run) && run.result.layout_options?.split(" ").includes(`--${option}`);
    return (
        LAYOUT_OPTIONS.includes(option) ||
        runs.every((run) => !(option in run.scenario) || wasChosen(run))
    );
}

/**
 * "all-gather (fsdp)"
 * @param {Label} label
 */
export function labelText({ name, axis }) {
    return axis ? `${name} (${axis})` : name;
}

/** @param {Run} run */
export function storedAt(run) {
    return run.created_at.replace(/T(\d+:\d+).*/, " $1 UTC");
}

/** @param {Run} run */
export function runLink(run) {
    return element("a", { href: `#/run/${run.id}` }, String(run.id));
}
