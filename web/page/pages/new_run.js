// The page that starts a run from nothing.

import { cards, chooser, controls, element, fill, heading, wideCard } from "podsim/core/dom.js";
import { callApi } from "podsim/core/source.js";
import { scenarioForm } from "podsim/live/form.js";

export async function newRunPage() {
    /** @type {Record<string, FormOption[]>} */
    const options = await callApi("GET", "options");
    // A replay needs a trace, and a request can't name a file.
    const commands = Object.keys(options).filter((command) => command !== "replay");
    const holder = element("div");
    /** @param {string} command */
    const show = (command) => fill(holder, scenarioForm(options[command], command));
    show(commands[0]);
    return [
        heading("New run", "Options are written as on the command line, but cannot name files."),
        cards(
            wideCard(
                "Scenario",
                controls(
                    chooser(
                        "Command",
                        commands.map((name) => [name, name]),
                        show,
                    ),
                ),
                holder,
            ),
        ),
    ];
}
