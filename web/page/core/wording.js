// Showing what podsim has worded: the answer, warnings, assumptions and the expected error.

import { code, element, note, problem } from "podsim/core/dom.js";
import { capitalised } from "podsim/core/format.js";
import { definitions } from "podsim/core/table.js";

export const WARNING_SIGN = "⚠";
export const MERE_WARNING = "has a warning";

/**
 * @param {Run} run
 * @returns {string | undefined}
 */
export function ownAnswerOf(run) {
    return run.answer ?? run.result.answer;
}

/**
 * The run's own, without its study's.
 * @param {Run} run
 * @returns {string[]}
 */
export function warningsOf({ result, study_warnings: ofStudy }) {
    const all = Array.isArray(result.warnings) ? result.warnings : [];
    return all.filter((text) => !ofStudy.includes(text));
}

/**
 * The warnings that every one of the runs gave.
 * @param {Run[]} runs
 */
export function sharedWarnings(runs) {
    return warningsOf(runs[0]).filter((text) =>
        runs.every((run) => warningsOf(run).includes(text)),
    );
}

/**
 * Why a run's figures need care, in a few words; or nothing.
 * @param {Run} run
 * @param {string[]} [shared] warnings that stand above, and so single out no run
 */
export function flagOf(run, shared = []) {
    const warns = warningsOf(run).some((text) => !shared.includes(text));
    return run.shortfall ?? (warns ? MERE_WARNING : undefined);
}

/** @param {...import("podsim/core/dom.js").Child} children */
export function warning(...children) {
    const made = problem(`${WARNING_SIGN} `, ...children);
    made.classList.add("warning");
    return made;
}

/**
 * @param {string | undefined} text
 * @param {boolean} [isBadNews]
 */
export function answer(text, isBadNews) {
    return text && element("p", { class: isBadNews ? "answer bad" : "answer" }, text);
}

/** @param {string} text in which backticks mark what is typed */
function withCode(text) {
    return text.split("`").map((part, index) => (index % 2 ? code(part) : part));
}

/**
 * The expected error, and whether any of the runs is an estimate.
 * @param {Catalog} catalog
 * @param {Run[]} runs
 * @param {string} [expectedError]
 */
export function trust(catalog, runs, expectedError) {
    const hasFlows = runs.some(({ result }) => result.network === "flow");
    const caveat = hasFlows ? catalog.flows_caveat : "";
    return [expectedError, caveat].map(
        (text) => text && element("p", { class: "note trust" }, ...withCode(text)),
    );
}

/** @param {RunSummary} run */
export function assumptions({ notes, result }) {
    /** @type {string[]} */
    const ofTrace = Array.isArray(result.assumptions) ? result.assumptions : [];
    const phrases = Object.entries(notes.assumptions ?? {});
    return (
        phrases.length + ofTrace.length > 0 &&
        element(
            "div",
            { class: "assumptions" },
            ...ofTrace.map((text) => element("p", {}, `${capitalised(text)}.`)),
            definitions(phrases),
            notes.assumed_legend && note(notes.assumed_legend),
        )
    );
}
