// Where the page's data comes from: the report that it is part of, or podsim's server.

import { pagePart } from "podsim/core/dom.js";
import { addDerivedFigures } from "podsim/core/fields.js";

/** @type {Report | null} */
const report = JSON.parse(pagePart("#data").textContent ?? "null");

const NO_ANSWER = "The server does not answer. Is podsim serve still running?";

export const isLive = report === null;
export const validation = report?.validation;

/** A call that got no answer, and so may be made again. */
export class LostCall extends Error {}

/**
 * Call the server's API. A refusal is thrown, with the server's reason.
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path below /api/
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function callApi(method, path, body) {
    const token = new URLSearchParams(location.search).get("token");
    const response = await fetch(`/api/${path}`, {
        method,
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
        body: JSON.stringify(body),
    }).catch(() => {
        throw new LostCall(NO_ANSWER);
    });
    const answer = await response.json().catch(() => {
        throw response.ok ? new LostCall(NO_ANSWER) : new Error(response.statusText);
    });
    if (!response.ok) throw new Error(answer.error);
    return answer;
}

/** @returns {Promise<Catalog>} */
export async function loadCatalog() {
    /** @type {Catalog} */
    const catalog = report?.catalog ?? (await callApi("GET", "runs"));
    for (const { result } of catalog.runs) addDerivedFigures(result);
    return catalog;
}

/** @param {number} id */
function reported(id) {
    const run = report?.catalog.runs.find((each) => each.id === id);
    const more = report?.details.find((each) => each.id === id);
    return run && { ...run, notes: {}, ...more };
}

/**
 * A run's words and figures, which take no time to read, however large it is.
 * @param {number} id
 * @returns {Promise<RunSummary>}
 */
export async function loadSummary(id) {
    /** @type {RunSummary} */
    const run = report ? reported(id) : await callApi("GET", `runs/${id}/summary`);
    for (const result of [run.result, run.notes.healthy]) if (result) addDerivedFigures(result);
    return run;
}

/** @type {RunDetail | undefined} kept for a change of theme, or of the run beside it */
let latestDetail;

/**
 * @param {RunSummary} run
 * @returns {Promise<RunDetail | undefined>} nothing if the report had no room for it
 */
export async function loadDetail(run) {
    if (report) return "tiers" in run ? /** @type {RunDetail} */ (run) : undefined;
    if (latestDetail?.id !== run.id || latestDetail.created_at !== run.created_at)
        latestDetail = await callApi("GET", `runs/${run.id}`);
    return latestDetail;
}

/** @param {unknown} thrown */
export function messageOf(thrown) {
    return thrown instanceof Error ? thrown.message : String(thrown);
}
