// The what-if form: one field for each option of a command, filled from a scenario.

import { element } from "podsim/core/dom.js";
import { formatSetting } from "podsim/core/format.js";
import { jobPanel } from "podsim/live/job.js";

/** Options that are in view even when empty, since most what-ifs turn on them. */
const ALWAYS_SHOWN = new Set(["system", "set", "fault", "label"]);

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
        return { input, read: () => input.checked || (value === undefined ? null : false) };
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
 * @param {unknown} value
 */
function fieldFor(option, value) {
    const { input, read } = inputFor(option, value);
    const first = JSON.stringify(read());
    const help = option.help.replaceAll("`", "") + (option.type === "list" ? " (one a line)" : "");
    return {
        name: option.name,
        shown: ALWAYS_SHOWN.has(option.name) || option.required || read() !== null,
        label: element(
            "label",
            {},
            element("b", {}, option.name),
            input,
            element("small", {}, help),
        ),
        read,
        changed: () => JSON.stringify(read()) !== first,
    };
}

/**
 * Only changes are sent. The server takes the rest from the stored run, so the files that it names
 * never pass through a request.
 * @param {FormOption[]} options
 * @param {string} command
 * @param {Run} [base]
 */
export function scenarioForm(options, command, base) {
    const fields = options.map((option) =>
        fieldFor(option, option.name === "label" ? undefined : base?.scenario[option.name]),
    );
    /** @param {boolean} shown */
    const grid = (shown) =>
        element(
            "div",
            { class: "fields" },
            ...fields.filter((field) => field.shown === shown).map((field) => field.label),
        );

    const panel = jobPanel(({ run_ids: ids }) => {
        const against = base ? `/${base.id}` : "";
        location.hash = ids.length > 1 ? `#/study/${ids[0]}` : `#/run/${ids[0]}${against}`;
    });
    const submit = element("button", { type: "submit", class: "primary" }, "Run");
    const form = element(
        "form",
        {},
        grid(true),
        element("details", {}, element("summary", {}, "More options"), grid(false)),
        element("div", { class: "actions" }, submit, panel.element),
    );
    form.addEventListener("submit", (event) => {
        event.preventDefault();
        const changes = fields
            .filter((field) => field.changed())
            .map((field) => [field.name, field.read()]);
        panel.start(
            "runs",
            { ...(base ? { base: base.id } : { command }), ...Object.fromEntries(changes) },
            submit,
        );
    });
    return form;
}
