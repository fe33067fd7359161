// The page of a whole database: its studies and its runs.

import { cards, element, heading, note, wideCard } from "podsim/core/dom.js";
import { counted } from "podsim/core/format.js";
import { groupBy, isSearched } from "podsim/core/runs.js";
import { isLive } from "podsim/core/source.js";
import { studyTitle } from "podsim/pages/study.js";
import { listingTable } from "podsim/study/run_table.js";

const MAX_STUDIES = 24;

/**
 * @param {string} href
 * @param {string} title
 * @param {string} detail
 */
function tile(href, title, detail) {
    return element(
        "a",
        { class: "tile", href },
        element("b", {}, title),
        element("small", {}, detail),
    );
}

/**
 * The runs that were stored together, and each command's runs where they come from several.
 * @param {Run[]} runs
 */
function studyTiles(runs) {
    const commands = [...groupBy(runs, (run) => run.command)]
        .filter(([, members]) => members.some((run) => run.study !== members[0].study))
        .map(([command, members]) =>
            tile(`#/command/${command}`, `Every ${command} run`, counted(members.length, "run")),
        );
    const studies = [...groupBy(runs, (run) => run.study)]
        .filter(([, members]) => members.length > 1 || isSearched(members[0]))
        .reverse()
        .slice(0, MAX_STUDIES)
        .map(([study, members]) =>
            tile(
                `#/study/${study}`,
                studyTitle(members),
                `${counted(members.length, "run")} from run ${study}`,
            ),
        );
    return [...studies, ...commands];
}

/**
 * @param {Catalog} catalog
 * @param {number} [rows] to show at first
 */
export function overviewPage({ database, runs, omitted_runs: omitted }, rows) {
    const tiles = studyTiles(runs);
    const start = isLive && element("a", { href: "#/new" }, "Start one.");
    return [
        heading(
            database,
            counted(runs.length, "run"),
            omitted > 0 && `, the latest of ${counted(runs.length + omitted, "run")}`,
        ),
        tiles.length > 0 && element("div", { class: "tiles" }, ...tiles),
        cards(
            wideCard(
                "Runs",
                runs.length > 0 ? listingTable(runs, rows) : note("No run is stored yet. ", start),
            ),
        ),
    ];
}
