// The page of several runs of one command.

import { cards, heading, wideCard } from "podsim/core/dom.js";
import { counted } from "podsim/core/format.js";
import { LAYOUT_OPTIONS, describe, familyOf, systemOf, varyingOptions } from "podsim/core/runs.js";
import { loadRun } from "podsim/core/source.js";
import { scalingCards, sideBySideCard, standardCurveCards } from "podsim/study/curves.js";
import { resultsTable } from "podsim/study/run_table.js";
import { tradeOffCards } from "podsim/study/trade_off.js";

/** @param {Run[]} runs */
function isPlan(runs) {
    return runs.every((run) => run.study === runs[0].study && run.study_command === "plan");
}

/**
 * "all-reduce on tpu-v5p, h100"
 * @param {Run[]} runs
 */
export function studyTitle(runs) {
    const varying = varyingOptions(runs);
    const fixed = ["op", "pattern", "model"].filter((option) => !varying.includes(option));
    const systems = new Set(
        runs.map((run) =>
            varying.includes("system") || varying.includes("slices")
                ? familyOf(run.system)
                : systemOf(run),
        ),
    );
    const subject = describe(runs[0], fixed);
    const work =
        runs[0].command === "collective" && subject ? subject : `${runs[0].command} ${subject}`;
    return `${isPlan(runs) ? "Plan: " : ""}${work.trim()} on ${[...systems].join(", ")}`;
}

/**
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
async function chartsOf(catalog, runs) {
    const candidates = isPlan(runs) && (await loadRun(runs[0].id))?.notes.candidates;
    if (candidates) return tradeOffCards(runs[0], candidates);
    return [...standardCurveCards(catalog, runs), ...scalingCards(catalog, runs)].filter(Boolean);
}

/**
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export async function studyPage(catalog, runs) {
    const charts = await chartsOf(catalog, runs);
    const varying = new Set(
        varyingOptions(runs).map((option) => (LAYOUT_OPTIONS.includes(option) ? "layout" : option)),
    );
    return [
        heading(
            studyTitle(runs),
            counted(runs.length, "run"),
            varying.size > 0 && `, differing in ${[...varying].join(", ")}`,
        ),
        cards(
            ...charts,
            (charts.length === 0 || runs[0].study_command === "sweep") &&
                sideBySideCard(catalog, runs),
            wideCard("Runs", resultsTable(catalog, runs)),
        ),
    ];
}
