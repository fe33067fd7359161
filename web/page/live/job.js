// A simulation on the server: its progress, a button to cancel it, and how it ended.

import {
    button,
    cards,
    controls,
    element,
    fill,
    note,
    problem,
    wideCard,
} from "podsim/core/dom.js";
import { format } from "podsim/core/format.js";
import { callApi, messageOf } from "podsim/core/source.js";

const POLL_MS = 200;

/**
 * @param {Job} job
 * @param {HTMLElement} holder
 * @returns {Promise<Job>} once it has ended
 */
async function follow(job, holder) {
    const bar = element("progress", { "aria-label": "Progress" });
    const status = element("span", { class: "note" });
    // A cancel that fails shows at the next poll: the job has ended, or the server has.
    const cancel = button("Cancel", () => callApi("DELETE", `jobs/${job.id}`).catch(() => {}));
    fill(holder, controls(bar, status, cancel));
    while (job.state === "running") {
        if (job.progress > 0) bar.value = job.progress;
        status.textContent = `${format(job.progress, "fraction")} after ${Math.round(job.elapsed_s)} s`;
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        job = await callApi("GET", `jobs/${job.id}`);
    }
    return job;
}

/** @param {(job: Job) => void} onDone not called if the reader has moved to another page */
export function jobPanel(onDone) {
    const holder = element("div", { class: "job", role: "status" });

    /** @param {Job | Promise<Job>} started */
    async function watch(started) {
        try {
            const job = await follow(await started, holder);
            fill(
                holder,
                job.state === "cancelled" && note("Cancelled."),
                job.state === "failed" && problem(job.message),
            );
            if (job.state === "done" && holder.isConnected) onDone(job);
        } catch (thrown) {
            fill(holder, problem(messageOf(thrown)));
        }
    }

    /**
     * @param {string} path of the API call that starts a job
     * @param {unknown} body
     * @param {HTMLButtonElement} trigger disabled meanwhile
     */
    async function start(path, body, trigger) {
        trigger.disabled = true;
        await watch(callApi("POST", path, body));
        trigger.disabled = false;
    }
    return { element: holder, start, watch };
}

/** The jobs that were started before this page was opened, so that they can still be cancelled. */
export async function runningJobsCard() {
    /** @type {{jobs: Job[]}} */
    const { jobs } = await callApi("GET", "jobs");
    const panels = jobs
        .filter(({ state }) => state === "running")
        .map((job) => {
            const panel = jobPanel(({ run_ids: [id] }) =>
                fill(
                    panel.element,
                    id ? element("a", { href: `#/run/${id}` }, `Run ${id} is ready.`) : "Done.",
                ),
            );
            panel.watch(job);
            return panel.element;
        });
    return panels.length > 0 && cards(wideCard("Running", ...panels));
}
