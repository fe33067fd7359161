// Showing what podsim has worded: the answer, warnings, assumptions and the expected error.

import { element, note, problem } from "podsim/core/dom.js";
import { definitions } from "podsim/core/table.js";

export const WARNING_SIGN = "⚠";

/**
 * @param {Run} run
 * @returns {string[]}
 */
export function warningsOf({ result }) {
    return Array.isArray(result.warnings) ? result.warnings : [];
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
    return run.shortfall ?? (warns ? "has a warning" : undefined);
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

/** @param {string} [text] */
export function expectedError(text) {
    return text && element("p", { class: "note trust" }, text);
}

/** @param {Notes} [notes] */
export function assumptions(notes) {
    const phrases = Object.entries(notes?.assumptions ?? {});
    return (
        phrases.length > 0 &&
        element(
            "div",
            { class: "assumptions" },
            definitions(phrases),
            notes?.assumed_legend && note(notes.assumed_legend),
        )
    );
}
