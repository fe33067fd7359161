// The page of one run.

import {
    card,
    cards,
    code,
    element,
    fill,
    heading,
    note,
    notice,
    problem,
    question,
} from "podsim/core/dom.js";
import { figuresOf, formatFigure } from "podsim/core/fields.js";
import { counted, format } from "podsim/core/format.js";
import {
    describe,
    isSearched,
    layoutOf,
    runLink,
    settingOf,
    storedAt,
    systemOf,
    workloadOf,
} from "podsim/core/runs.js";
import { isLive, loadDetail, loadSummary, messageOf } from "podsim/core/source.js";
import { definitions } from "podsim/core/table.js";
import {
    answer,
    assumptions,
    ownAnswerOf,
    trust,
    warning,
    warningsOf,
} from "podsim/core/wording.js";
import { whatIfCard } from "podsim/live/form.js";
import { chipsCard, operationsCard, timelineCard } from "podsim/run/chips.js";
import { clusterCard } from "podsim/run/cluster.js";
import { explanationCards } from "podsim/run/findings.js";
import { headlines } from "podsim/run/headlines.js";
import { hottestCard, loadCard, tiersCard } from "podsim/run/links.js";
import { baseChooser, pairCard } from "podsim/run/pair.js";
import { latencyCards, occupancyCard, poolsCard } from "podsim/run/service.js";
import { breakdownCard, memoryCard } from "podsim/run/shares.js";
import { switchesCard } from "podsim/run/switches.js";
import { torusCards } from "podsim/run/torus.js";

/**
 * @param {Catalog} catalog
 * @param {Run} run
 */
function runHeading(catalog, run) {
    const summary = `${workloadOf(run)} on ${systemOf(run)}`;
    const inStudy =
        isSearched(run) ||
        catalog.runs.some((other) => other.study === run.study && other.id !== run.id);
    const facts = [
        run.label && summary,
        `Run ${run.id}`,
        counted(run.chips, "chip"),
        layoutOf(run),
        describe(run, ["fault", "set"]),
        storedAt(run),
        inStudy && element("a", { href: `#/study/${run.study}` }, "its study"),
    ].filter(Boolean);
    return heading(run.label || summary, ...facts.flatMap((fact) => [" · ", fact]).slice(1));
}

/**
 * @param {Run} run
 * @param {Run} [base]
 */
function warningsAbove(run, base) {
    const ofBase = base ? warningsOf(base).filter((text) => !warningsOf(run).includes(text)) : [];
    const moot = base && [run, base].find(({ shortfall }) => shortfall);
    return [
        ...warningsOf(run).map((text) => warning(text)),
        ...run.study_warnings.map((text) => warning(`In its ${run.study_command}: ${text}`)),
        ...ofBase.map((text) => base && warning("Run ", runLink(base), `: ${text}`)),
        moot &&
            warning(
                "Run ",
                runLink(moot),
                ` ${moot.shortfall}, so its speed and cost are not compared.`,
            ),
    ];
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
        cards(poolsCard(run), occupancyCard(run), ...latencyCards(run)),
        isOneStep &&
            notice(
                `What follows is one typical step${run.result.binding_pool ? " of each pool" : ""}, over ${format(run.span_s, "seconds")}.`,
            ),
        cards(timelineCard(run), ...torusCards(run), switchesCard(run), clusterCard(run)),
        cards(operationsCard(run), chipsCard(run), loadCard(run), tiersCard(run), hottestCard(run)),
    ];
}

/**
 * Filled once the run's links are read, so that a large run's answer need not wait for them.
 * @param {RunSummary} run
 */
function picturesLater(run) {
    const holder = element(
        "div",
        { class: "later", "aria-busy": "true" },
        note("Reading the run's links…"),
    );
    const leftOut = notice(
        "This report leaves out the pictures of this run. ",
        code(`podsim report ${run.id}`),
        " draws them.",
    );
    loadDetail(run)
        .then((detail) => fill(holder, ...(detail ? picturesOf(detail) : [leftOut])))
        .catch((thrown) => fill(holder, problem(messageOf(thrown))))
        .finally(() => holder.removeAttribute("aria-busy"));
    return holder;
}

/**
 * @param {Catalog} catalog
 * @param {RunSummary} run
 */
function recordCards(catalog, run) {
    const phrases = assumptions(run);
    return element(
        "div",
        { class: "cards record" },
        card(
            "Scenario",
            definitions(
                Object.keys(run.scenario).map((option) => [option, settingOf(run, option)]),
            ),
            phrases && element("h3", {}, "Assumptions"),
            phrases,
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
    const run = await loadSummary(id);
    const base = baseId ? await loadSummary(baseId) : undefined;
    return [
        question(catalog.questions[run.command]),
        runHeading(catalog, run),
        answer(ownAnswerOf(run), Boolean(run.shortfall)),
        ...warningsAbove(run, base),
        ...trust(catalog, [run], run.notes.expected_error),
        headlines(catalog, run, base, run.notes.healthy),
        baseChooser(catalog, run, base),
        base && cards(pairCard(catalog, run, base)),
        isLive && (await whatIfCard(run)),
        picturesLater(run),
        recordCards(catalog, run),
    ];
}
