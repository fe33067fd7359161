// A simulation on the server: its progress, a button to cancel it, and how it ended.

import {
    button,
    cards,
    code,
    controls,
    element,
    fill,
    note,
    problem,
    wideCard,
} from "podsim/core/dom.js";
import { LostCall, callApi, messageOf } from "podsim/core/source.js";

const POLL_MS = 200;
const RETRY_MS = 1000;

/**
 * The address of what a job has stored.
 * @param {Job} job
 * @param {number} [base] a run to set it beside
 */
export function pageOfJob({ run_ids: ids, results: [first] }, base) {
    const isStudy = ids.length > 1 || "command_line" in first;
    return isStudy ? `#/study/${ids[0]}` : `#/run/${ids[0]}${base ? `/${base}` : ""}`;
}

/**
 * A share is given only while it says something: some work comes before it, and some after.
 * @param {Job} job
 * @param {HTMLProgressElement} bar
 * @param {HTMLElement} status
 */
function showProgress({ progress, elapsed_s: elapsedS }, bar, status) {
    const isMeasured = progress > 0 && progress < 1;
    if (isMeasured) bar.value = progress;
    else bar.removeAttribute("value");
    const stage = isMeasured
        ? `${Math.floor(100 * progress)}%`
        : progress > 0
          ? "Finishing"
          : "Working";
    status.textContent = `${stage} after ${Math.round(elapsedS)} s`;
}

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
    const name = code(job.name);
    name.classList.add("long");
    fill(holder, controls(name, bar, status, cancel));
    showProgress(job, bar, status);
    for (let waitMs = POLL_MS; job.state === "running";) {
        await new Promise((resolve) => setTimeout(resolve, waitMs));
        if (!holder.isConnected) break;
        try {
            job = await callApi("GET", `jobs/${job.id}`);
            showProgress(job, bar, status);
            waitMs = POLL_MS;
        } catch (thrown) {
            if (!(thrown instanceof LostCall)) throw thrown;
            status.textContent = `${thrown.message} Trying again…`;
            waitMs = RETRY_MS;
        }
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
            const panel = jobPanel((done) =>
                fill(
                    panel.element,
                    done.run_ids.length > 0
                        ? element("a", { href: pageOfJob(done) }, `Ready: ${done.name}`)
                        : `Done: ${done.name}`,
                ),
            );
            panel.watch(job);
            return panel.element;
        });
    return panels.length > 0 && cards(wideCard("Running", ...panels));
}
