// What held a run up, and what would help.

import { bars } from "podsim/charts/bars.js";
import { button, card, code, element, fill, note } from "podsim/core/dom.js";
import { capitalised, format } from "podsim/core/format.js";
import { isLive } from "podsim/core/source.js";
import { warning } from "podsim/core/wording.js";
import { jobPanel } from "podsim/live/job.js";

/**
 * The names of slow chips, and of the ends of slow or dead cables.
 * @param {RunDetail} run
 */
export function faultyNodes({ dead_links: links, findings }) {
    const slow = findings.flatMap(({ fault, name }) => (fault && name.match(/[a-z]+\d+/g)) || []);
    return [...new Set([...slow, ...links.flatMap(({ src, dst }) => [src, dst])])];
}

/**
 * @param {RunDetail} run
 * @param {Finding[]} findings
 * @param {Node} [hint]
 */
function findingsCard({ command }, findings, hint) {
    const items = findings.map(({ name, text }) =>
        element("li", {}, element("strong", {}, name), ` ${text}`),
    );
    const title = command === "infer" ? "What held a typical step up" : "What held it up";
    return findings.length > 0 && card(title, element("ol", { class: "findings" }, ...items), hint);
}

/** @param {Explanation} explanation */
function gains({ figure, what_if: trials, warnings = [] }) {
    const layouts = trials.map(
        ({ change, chosen_again: again }) =>
            again &&
            note(
                `${capitalised(change)}: another layout then adds ${format(again.speedup - 1, "fraction")}, with ${again.layout_options}.`,
            ),
    );
    return [
        ...warnings.map((text) => warning(text)),
        bars(
            { label: figure === "goodput" ? "Gain in goodput" : "Gain in speed", unit: "fraction" },
            trials.map(({ change, speedup }) => [change, speedup - 1]),
        ),
        note("Each change was simulated."),
        ...layouts,
    ];
}

/**
 * Cards that can ask the server for the explanation, and then show it.
 * @param {RunDetail} run
 */
function liveCards(run) {
    const found = findingsCard(run, run.findings);
    const holder = element("div");
    const panel = jobPanel(({ results }) => {
        /** @type {Explanation} */
        const explanation = results[0];
        fill(holder, ...gains(explanation));
        if (found) found.replaceWith(findingsCard(run, explanation.findings) || "");
    });
    const start = button("Find what would help", () =>
        panel.start(`runs/${run.id}/explain`, {}, start),
    );
    fill(
        holder,
        start,
        panel.element,
        note("This simulates the run again for each change, such as double the link bandwidth."),
    );
    return [found, card("What would help", holder)];
}

/** @param {RunDetail} run */
export function explanationCards(run) {
    const { explanation } = run;
    if (explanation)
        return [
            findingsCard(run, explanation.findings),
            card("What would help", ...gains(explanation)),
        ];
    if (isLive) return liveCards(run);
    return [
        findingsCard(
            run,
            run.findings,
            note(code(`podsim explain ${run.id}`), " finds what would help."),
        ),
    ];
}
