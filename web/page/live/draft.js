// What was typed into a form, kept for as long as the browser's tab is.

/** @typedef {Record<string, unknown>} Draft values by option; null for one that was emptied */

/**
 * The token tells servers apart that have had the same port.
 * @param {string} form
 */
function keyOf(form) {
    return `${location.search} ${form}`;
}

/**
 * @param {string} form
 * @returns {Draft}
 */
export function loadDraft(form) {
    return JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "{}");
}

/**
 * @param {string} form
 * @param {Draft} changes
 */
export function saveDraft(form, changes) {
    sessionStorage.setItem(keyOf(form), JSON.stringify({ ...loadDraft(form), ...changes }));
}
