// The page of several runs of one command.

import { cards, heading, question, wideCard } from "podsim/core/dom.js";
import { counted } from "podsim/core/format.js";
import {
    describe,
    familyOf,
    isOfLayout,
    isSearched,
    systemOf,
    varyingOptions,
} from "podsim/core/runs.js";
import { isLive, loadSummary } from "podsim/core/source.js";
import { trust } from "podsim/core/wording.js";
import { askAgainCard } from "podsim/live/form.js";
import { headlines } from "podsim/run/headlines.js";
import { scalingCards, sideBySideCard, standardCurveCards } from "podsim/study/curves.js";
import { resultsTable } from "podsim/study/run_table.js";
import { tradeOffCards } from "podsim/study/trade_off.js";
import {
    assumptionCards,
    breakEvenCard,
    limitsCard,
    pickCard,
    studyAnswers,
    studyWarnings,
} from "podsim/study/verdict.js";

/**
 * "compare" or "plan", if the runs are those of one.
 * @param {Run[]} runs
 */
function searchOf(runs) {
    const areOne = runs.every((run) => run.study === runs[0].study && isSearched(run));
    return areOne && runs[0].id === runs[0].study ? runs[0].study_command : null;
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
    return `${searchOf(runs) === "plan" ? "Plan: " : ""}${work.trim()} on ${[...systems].join(", ")}`;
}

/**
 * @param {Catalog} catalog
 * @param {Run[]} runs
 * @param {Candidate[]} [candidates]
 */
function chartsOf(catalog, runs, candidates) {
    if (candidates) return tradeOffCards(runs, candidates);
    return [...standardCurveCards(catalog, runs), ...scalingCards(catalog, runs)].filter(Boolean);
}

/**
 * @param {Catalog} catalog
 * @param {Run[]} runs
 */
export async function studyPage(catalog, runs) {
    const [first] = runs;
    const search = searchOf(runs);
    const last = runs.every((run) => run.study === first.study)
        ? await loadSummary(runs[runs.length - 1].id)
        : undefined;
    const notes = search ? (await loadSummary(first.id)).notes : undefined;
    const answers = studyAnswers(runs, Boolean(search), last?.sweep_answer);
    const assumed = await assumptionCards(runs);
    const form = isLive && notes?.study && (await askAgainCard(first, notes.study));
    const charts = chartsOf(catalog, runs, notes?.candidates);
    const varying = new Set(
        varyingOptions(runs).map((option) => (isOfLayout(runs, option) ? "layout" : option)),
    );
    return [
        question(catalog.questions[search ?? first.command]),
        heading(
            studyTitle(runs),
            counted(runs.length, "run"),
            first.id !== first.study && last && catalog.omitted_runs > 0 && " (the latest)",
            varying.size > 0 && `, differing in ${[...varying].join(", ")}`,
        ),
        ...answers,
        ...studyWarnings(runs),
        ...trust(catalog, runs, last?.study_error),
        search === "plan" && headlines(catalog, first),
        search === "plan" && cards(pickCard(first), limitsCard(notes?.study)),
        cards(
            ...charts,
            (charts.length === 0 || first.study_command === "sweep") &&
                sideBySideCard(catalog, runs),
            wideCard("Runs", resultsTable(catalog, runs)),
            breakEvenCard(catalog, runs),
        ),
        cards(search === "compare" && limitsCard(notes?.study), ...assumed),
        form,
    ];
}
