// The page that starts a run or a study from nothing.

import { cards, chooser, controls, element, fill, heading, wideCard } from "podsim/core/dom.js";
import { callApi } from "podsim/core/source.js";
import { loadDraft, saveDraft } from "podsim/live/draft.js";
import { scenarioForm } from "podsim/live/form.js";

/** One draft serves every command, so that a system or a model is typed once. */
const DRAFT = "new";

/** @param {Catalog} catalog */
export async function newRunPage({ questions }) {
    /** @type {Record<string, FormOption[]>} */
    const options = await callApi("GET", "options");
    // A replay needs a trace, and a request can't name a file.
    const forms = Object.keys(options).filter((form) => form !== "replay");
    const holder = element("div");
    /** @param {string} form "train", or "compare train" */
    function show(form) {
        const [command, workload] = form.split(" ");
        saveDraft(DRAFT, { form });
        fill(holder, scenarioForm(options[form], { command, workload }, DRAFT));
    }
    const first = forms.find((form) => form === loadDraft(DRAFT).form) ?? forms[0];
    show(first);
    /** @type {[string, string][]} */
    const choices = forms.map((form) => [`${form}: ${questions[form.split(" ")[0]]}`, form]);
    return [
        heading("New run", "Options are written as on the command line, but cannot name files."),
        cards(wideCard("Scenario", controls(chooser("Command", choices, show, first)), holder)),
    ];
}
