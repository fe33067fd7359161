// Where the page's data comes from: the report that it is part of, or podsim's server.

import { pagePart } from "podsim/core/dom.js";

/** @type {Report | null} */
const report = JSON.parse(pagePart("#data").textContent ?? "null");

export const isLive = report === null;
export const validation = report?.validation;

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
        throw new Error("The server does not answer. Is podsim serve still running?");
    });
    const answer = await response.json().catch(() => ({ error: response.statusText }));
    if (!response.ok) throw new Error(answer.error);
    return answer;
}

/** @returns {Promise<Catalog>} */
export async function loadCatalog() {
    return report?.catalog ?? callApi("GET", "runs");
}

/**
 * @param {number} id
 * @returns {Promise<RunDetail | undefined>} nothing if the report had no room for it
 */
export async function loadRun(id) {
    return report ? report.details.find((run) => run.id === id) : callApi("GET", `runs/${id}`);
}

/** @param {unknown} thrown */
export function messageOf(thrown) {
    return thrown instanceof Error ? thrown.message : String(thrown);
}
