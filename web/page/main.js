// Chooses the page from the address: #/, #/runs, #/run/ID[/BASE], #/study/ID, #/command/NAME,
// #/validation or #/new.

import { releaseCharts } from "podsim/charts/box.js";
import { element, fill, pagePart, problem } from "podsim/core/dom.js";
import { isLive, loadCatalog, messageOf, validation } from "podsim/core/source.js";
import { followTheme } from "podsim/core/theme.js";
import { runningJobsCard } from "podsim/live/job.js";
import { newRunPage } from "podsim/pages/new_run.js";
import { overviewPage } from "podsim/pages/overview.js";
import { runPage } from "podsim/pages/run.js";
import { studyPage } from "podsim/pages/study.js";
import { validationPage } from "podsim/pages/validation.js";
import { hideTooltip } from "podsim/pictures/canvas.js";

const RUNS_ABOVE_LATEST = 5;

/**
 * What a page opens on: the latest run, or its study, below a short list if there are others.
 * @param {Catalog} catalog
 */
async function firstPage(catalog) {
    if (validation) return validationPage(catalog, validation);
    const latest = catalog.runs.at(-1);
    if (!latest) return overviewPage(catalog);
    // The form for what-ifs is on a run's page.
    const shown = isLive ? [latest] : catalog.runs.filter((run) => run.study === latest.study);
    const page = await (shown.length > 1 ? studyPage(catalog, shown) : runPage(catalog, latest.id));
    return shown.length === catalog.runs.length
        ? page
        : [...overviewPage(catalog, RUNS_ABOVE_LATEST), ...page];
}

/**
 * @param {Catalog} catalog
 * @param {string[]} address
 */
async function pageAt(catalog, [kind, name, base]) {
    if (kind === "run") return runPage(catalog, Number(name), Number(base));
    if (kind === "runs") return overviewPage(catalog);
    if (kind === "new" && isLive) return newRunPage();
    if (kind === "validation" && validation) return validationPage(catalog, validation);
    const runs = catalog.runs.filter(
        (run) =>
            (kind === "study" && run.study === Number(name)) ||
            (kind === "command" && run.command === name),
    );
    return runs.length > 0 ? studyPage(catalog, runs) : firstPage(catalog);
}

/** @param {Catalog} catalog */
function showFrame({ runs, version }) {
    fill(
        pagePart("#navigation"),
        (isLive || runs.length > 1) && element("a", { href: "#/runs" }, "Runs"),
        validation && element("a", { href: "#/validation" }, "Accuracy"),
        isLive && element("a", { href: "#/new" }, "New run"),
    );
    fill(pagePart("footer"), `Simulated by podsim ${version}`);
}

let latestVisit = 0;

async function show() {
    const visit = ++latestVisit;
    const main = pagePart("main");
    main.setAttribute("aria-busy", "true");
    let content;
    try {
        const catalog = await loadCatalog();
        showFrame(catalog);
        const page = await pageAt(catalog, location.hash.split("/").slice(1));
        content = [isLive && (await runningJobsCard()), ...page];
    } catch (thrown) {
        content = [problem(messageOf(thrown))];
    }
    if (visit !== latestVisit) return;
    fill(main, ...content);
    releaseCharts();
    hideTooltip();
    document.title = `${main.querySelector("h1")?.textContent ?? "Error"} – podsim`;
    main.setAttribute("aria-busy", "false");
}

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
followTheme(pagePart("#theme"), show);
