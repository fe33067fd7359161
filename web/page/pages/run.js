// The page of one run.

import { card, cards, code, element, heading, note, notice, wideCard } from "podsim/core/dom.js";
import { figuresOf, formatFigure, numericFiguresOf } from "podsim/core/fields.js";
import { counted, format } from "podsim/core/format.js";
import {
    describe,
    layoutOf,
    settingOf,
    storedAt,
    systemOf,
    varyingOptions,
    workloadOf,
} from "podsim/core/runs.js";
import { callApi, isLive, loadRun } from "podsim/core/source.js";
import { definitions } from "podsim/core/table.js";
import { scenarioForm } from "podsim/live/form.js";
import { chipsCard, operationsCard, timelineCard } from "podsim/run/chips.js";
import { clusterCard } from "podsim/run/cluster.js";
import { explanationCards } from "podsim/run/findings.js";
import { hottestCard, loadCard, tiersCard } from "podsim/run/links.js";
import { latencyCards, occupancyCard } from "podsim/run/service.js";
import { breakdownCard, memoryCard } from "podsim/run/shares.js";
import { switchesCard } from "podsim/run/switches.js";
import { torusCards } from "podsim/run/torus.js";

const HEADLINE_COUNT = 6;

/** @typedef {{name: string, result: Run["result"]}} Yardstick what a run is measured against */

/**
 * "+12.5% on run 3"
 * @param {Run} run
 * @param {Yardstick} yardstick
 * @param {string} key
 */
function changeFrom(run, { name, result }, key) {
    const percent = 100 * (run.result[key] / result[key] - 1);
    if (!Number.isFinite(percent)) return undefined;
    const change = `${percent > 0 ? "+" : "−"}${Math.abs(percent).toFixed(1)}% on`;
    return element("em", {}, `${percent === 0 ? "as" : change} ${name}`);
}

/**
 * @param {Run} [base]
 * @param {Notes} [notes]
 * @returns {Yardstick | undefined}
 */
function yardstickOf(base, notes) {
    if (base) return { name: `run ${base.id}`, result: base.result };
    return notes?.healthy && { name: "healthy", result: notes.healthy };
}

/**
 * @param {Catalog} catalog
 * @param {Run} run
 * @param {Yardstick} [yardstick]
 */
function headlines(catalog, run, yardstick) {
    const figures = numericFiguresOf(catalog, [run])
        .slice(0, HEADLINE_COUNT)
        .map((field) =>
            element(
                "div",
                { class: "tile figure" },
                element("small", {}, field.label),
                element("b", {}, formatFigure(run, field)),
                yardstick && changeFrom(run, yardstick, field.key),
            ),
        );
    return element("div", { class: "tiles figures" }, ...figures);
}

/**
 * @param {Catalog} catalog
 * @param {Run} run
 * @param {Run} [base]
 */
function runHeading(catalog, run, base) {
    const summary = `${workloadOf(run)} on ${systemOf(run)}`;
    const inStudy = catalog.runs.some((other) => other.study === run.study && other.id !== run.id);
    const facts = [
        run.label && summary,
        `Run ${run.id}`,
        counted(run.chips, "chip"),
        layoutOf(run),
        !base && describe(run, ["fault"]),
        storedAt(run),
        inStudy && element("a", { href: `#/study/${run.study}` }, "its study"),
        base && element("a", { href: `#/run/${base.id}` }, `run ${base.id}`),
    ].filter(Boolean);
    const changes = base && describe(run, varyingOptions([run, base]));
    return heading(
        run.label || summary,
        ...facts.flatMap((fact) => [" · ", fact]).slice(1),
        changes && ` with ${changes}`,
    );
}

/** @param {RunDetail} run */
function picturesOf(run) {
    const isOneStep = run.command === "infer" && run.span_s > 0;
    return [
        element(
            "div",
            { class: "cards lead" },
            ...explanationCards(run),
            breakdownCard(run),
            memoryCard(run),
        ),
        cards(occupancyCard(run), ...latencyCards(run)),
        isOneStep &&
            notice(`What follows is one typical step, of ${format(run.span_s, "seconds")}.`),
        cards(timelineCard(run), ...torusCards(run), switchesCard(run), clusterCard(run)),
        cards(operationsCard(run), chipsCard(run), loadCard(run), tiersCard(run), hottestCard(run)),
    ];
}

/** @param {Run} run */
async function whatIfCard(run) {
    /** @type {Record<string, FormOption[]>} */
    const options = await callApi("GET", "options");
    if (!options[run.command]) return undefined;
    return cards(wideCard("What if", scenarioForm(options[run.command], run.command, run)));
}

/**
 * @param {Catalog} catalog
 * @param {Run} run
 * @param {Notes} [notes]
 */
function recordCards(catalog, run, notes) {
    const assumptions = Object.entries(notes?.assumptions ?? {});
    return element(
        "div",
        { class: "cards record" },
        card(
            "Scenario",
            definitions(
                Object.keys(run.scenario).map((option) => [option, settingOf(run, option)]),
            ),
            assumptions.length > 0 &&
                element(
                    "div",
                    {},
                    element("h3", {}, "Assumptions"),
                    definitions(assumptions),
                    note("* marks a figure that has no published source."),
                ),
        ),
        card(
            "Result",
            definitions(
                figuresOf(catalog, [run]).map((field) => [field.label, formatFigure(run, field)]),
            ),
        ),
    );
}

/**
 * @param {Catalog} catalog
 * @param {number} id
 * @param {number} [baseId] of a run to measure this one against
 */
export async function runPage(catalog, id, baseId) {
    const detail = await loadRun(id);
    const run = detail ?? catalog.runs.find((each) => each.id === id);
    if (!run) throw new Error(`This report has no run ${id}.`);
    const base = catalog.runs.find((each) => each.id === baseId);
    const withoutPictures = notice(
        "This report leaves out the pictures of this run. ",
        code(`podsim report ${id}`),
        " draws them.",
    );
    return [
        runHeading(catalog, run, base),
        headlines(catalog, run, yardstickOf(base, detail?.notes)),
        isLive && (await whatIfCard(run)),
        ...(detail ? picturesOf(detail) : [withoutPictures]),
        recordCards(catalog, run, detail?.notes),
    ];
}
