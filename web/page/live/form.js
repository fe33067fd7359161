// The what-if form: one field for each option of a command, filled from a scenario.

import { cards, element, wideCard } from "podsim/core/dom.js";
import { formatSetting } from "podsim/core/format.js";
import { LAYOUT_OPTIONS, isSearched } from "podsim/core/runs.js";
import { callApi } from "podsim/core/source.js";
import { loadDraft, saveDraft } from "podsim/live/draft.js";
import { jobPanel, pageOfJob } from "podsim/live/job.js";

/** Options that are in view even when empty, since most questions turn on them. */
const ALWAYS_SHOWN = new Set(
    `system systems chips max-chips model op size batch tokens rate ttft tpot deadline budget
    minimize set fault label`.split(/\s+/),
);

/** Options that give a system its size. */
const SIZES = ["system", "slices"];

/**
 * The values of a repeatable option. A scenario may give `set` as a map.
 * @param {unknown} value
 */
function linesOf(value) {
    if (Array.isArray(value)) return value.map(formatSetting);
    if (typeof value !== "object" || value === null) return [formatSetting(value)];
    return Object.entries(value).map(([key, item]) => `${key}=${item}`);
}

/**
 * @param {FormOption} option
 * @param {unknown} value
 * @returns {{input: HTMLElement, read: () => unknown}} `read` gives null for an empty field
 */
function inputFor({ name, type, placeholder, choices }, value) {
    if (type === "switch") {
        const input = element("input", { name, type: "checkbox" });
        input.checked = value === true;
        return { input, read: () => input.checked || (typeof value === "boolean" ? false : null) };
    }
    if (type === "list") {
        const input = element("textarea", { name, placeholder, rows: "2", spellcheck: "false" });
        input.value = linesOf(value).join("\n");
        const lines = () =>
            input.value
                .split("\n")
                .map((line) => line.trim())
                .filter(Boolean);
        return { input, read: () => (lines().length > 0 ? lines() : null) };
    }
    if (type === "choice") {
        const input = element(
            "select",
            { name },
            element("option", { value: "" }, placeholder && `${placeholder} (default)`),
            ...choices.map((choice) => element("option", {}, choice)),
        );
        input.value = formatSetting(value);
        return { input, read: () => input.value || null };
    }
    const input = element("input", {
        name,
        placeholder,
        list: `choices-${name}`,
        autocomplete: "off",
    });
    input.value = formatSetting(value);
    const list = element(
        "datalist",
        { id: `choices-${name}` },
        ...choices.map((choice) => element("option", { value: choice })),
    );
    return { input: element("span", {}, input, list), read: () => input.value.trim() || null };
}

/**
 * @param {FormOption} option
 * @param {unknown} stored
 * @param {string} draft
 */
function fieldFor(option, stored, draft) {
    const { name } = option;
    const typed = loadDraft(draft);
    const first = JSON.stringify(inputFor(option, stored).read());
    const { input, read } = inputFor(option, name in typed ? typed[name] : stored);
    const help = option.help.replaceAll("`", "") + (option.type === "list" ? " (one a line)" : "");
    const label = element("label", {}, element("b", {}, name), input, element("small", {}, help));
    for (const event of ["input", "change"])
        label.addEventListener(event, () => saveDraft(draft, { [name]: read() }));
    const changed = () => JSON.stringify(read()) !== first;
    const shown = ALWAYS_SHOWN.has(name) || option.required || read() !== null || changed();
    return { name, shown, label, read, changed };
}

/** @typedef {ReturnType<typeof fieldFor>} FormField */

/**
 * Only changes are sent. The server takes the rest from what is stored, so the files that it names
 * never pass through a request.
 * @param {FormOption[]} options
 * @param {Scenario} request the command, or the stored run or study to change
 * @param {string} draft the name under which what is typed is kept
 * @param {Scenario} [stored]
 * @param {string[]} [picked] options that podsim chose, and chooses again for another size
 */
export function scenarioForm(options, request, draft, stored = {}, picked = []) {
    const fields = options.map((option) =>
        fieldFor(option, option.name === "label" ? undefined : stored[option.name], draft),
    );
    /** @param {boolean} shown */
    const grid = (shown) =>
        element(
            "div",
            { class: "fields" },
            ...fields.filter((field) => field.shown === shown).map((field) => field.label),
        );
    /** @param {FormField} field */
    const isPickedAgain = (field) =>
        picked.includes(field.name) &&
        !field.changed() &&
        fields.some(({ name, changed }) => SIZES.includes(name) && changed());

    const panel = jobPanel((job) => {
        location.hash = pageOfJob(job, request.base);
    });
    const submit = element("button", { type: "submit", class: "primary" }, "Run");
    const form = element(
        "form",
        {},
        grid(true),
        element("details", {}, element("summary", {}, "More options"), grid(false)),
        element("div", { class: "actions" }, submit, panel.element),
    );
    function markPicked() {
        for (const field of fields) field.label.classList.toggle("picked", isPickedAgain(field));
    }
    markPicked();
    form.addEventListener("input", markPicked);
    form.addEventListener("submit", (event) => {
        event.preventDefault();
        const changes = fields
            .filter((field) => field.changed() || isPickedAgain(field))
            .map((field) => [field.name, field.changed() ? field.read() : null]);
        panel.start("runs", { ...request, ...Object.fromEntries(changes) }, submit);
    });
    return form;
}

/**
 * The options of a run that its `compare` or `plan` chose.
 * @param {RunSummary} run
 */
function pickedOptions(run) {
    const asked = run.notes.study;
    if (!isSearched(run)) return [];
    return asked
        ? Object.keys(run.scenario).filter((name) => !(name in asked) && name !== "system")
        : LAYOUT_OPTIONS.filter((name) => name in run.scenario);
}

/** @param {RunSummary} run */
export async function whatIfCard(run) {
    const options = (await callApi("GET", "options"))[run.command];
    if (!options) return undefined;
    const { id, scenario } = run;
    const form = scenarioForm(options, { base: id }, `run ${id}`, scenario, pickedOptions(run));
    return cards(wideCard("What if", form));
}

/**
 * @param {Run} run of a `compare` or a `plan`
 * @param {Scenario} asked
 */
export async function askAgainCard({ id }, asked) {
    const name = [asked.command, asked.workload].filter(Boolean).join(" ");
    const options = (await callApi("GET", "options"))[name];
    return cards(wideCard("Ask again", scenarioForm(options, { study: id }, `study ${id}`, asked)));
}
