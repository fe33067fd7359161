// Chooses the page from the address: #/, #/runs, #/run/ID[/BASE], #/study/ID, #/command/NAME,
// #/validation or #/new.

import { releaseCharts } from "podsim/charts/box.js";
import { element, fill, heading, pagePart, problem } from "podsim/core/dom.js";
import { isSearched } from "podsim/core/runs.js";
import { isLive, loadCatalog, messageOf, validation } from "podsim/core/source.js";
import { followTheme } from "podsim/core/theme.js";
import { runningJobsCard } from "podsim/live/job.js";
import { newRunPage } from "podsim/pages/new_run.js";
import { overviewPage } from "podsim/pages/overview.js";
import { runPage } from "podsim/pages/run.js";
import { studyPage } from "podsim/pages/study.js";
import { validationPage } from "podsim/pages/validation.js";
import { followDensity, hideTooltip } from "podsim/pictures/canvas.js";

const RUNS_BELOW_LATEST = 5;

/**
 * What a page opens on: the latest run or its study, and then a short list if there are others.
 * @param {Catalog} catalog
 */
async function firstPage(catalog) {
    if (validation) return validationPage(catalog, validation);
    const latest = catalog.runs.at(-1);
    if (!latest) return overviewPage(catalog);
    const shown = catalog.runs.filter((run) => run.study === latest.study);
    const isStudy = shown.length > 1 || (isSearched(latest) && latest.id === latest.study);
    const page = await (isStudy ? studyPage(catalog, shown) : runPage(catalog, latest.id));
    return shown.length === catalog.runs.length
        ? page
        : [...page, ...overviewPage(catalog, RUNS_BELOW_LATEST)];
}

/** @param {string} reason */
function missingPage(reason) {
    return [
        heading("No such page", reason, " ", element("a", { href: "#/runs" }, "See the runs.")),
    ];
}

/**
 * @param {Catalog} catalog
 * @param {string} address what follows the "#"
 */
async function pageAt(catalog, address) {
    const [kind, ...names] = address.split("/").filter(Boolean);
    if (!kind) return firstPage(catalog);
    if (kind === "run" && /^\d+(,\d+)?$/.test(String(names))) {
        const [id, base] = names.map(Number);
        // A server also has the runs that are too old to be listed.
        const isOlder = (/** @type {number} */ each) =>
            isLive && catalog.omitted_runs > 0 && each < catalog.runs[0].id;
        const absent = names
            .map(Number)
            .find((each) => !isOlder(each) && !catalog.runs.some((run) => run.id === each));
        return absent === undefined
            ? runPage(catalog, id, base)
            : missingPage(`There is no run ${absent} here.`);
    }
    if (kind === "runs") return overviewPage(catalog);
    if (kind === "new" && isLive) return newRunPage(catalog);
    if (kind === "validation" && validation) return validationPage(catalog, validation);
    const runs = catalog.runs.filter(
        (run) =>
            (kind === "study" && run.study === Number(names[0])) ||
            (kind === "command" && run.command === names[0]),
    );
    return runs.length > 0 ? studyPage(catalog, runs) : missingPage(`Nothing is at #${address}.`);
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
        const page = await pageAt(catalog, location.hash.slice(1));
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
followDensity();
followTheme(pagePart("#theme"), show);
