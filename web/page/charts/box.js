// A Chart.js chart as a part of the page, in the page's font and colours.

import { element } from "podsim/core/dom.js";
import { themeColour } from "podsim/core/theme.js";

/**
 * @param {string} description for those who can't see it
 * @param {any} configuration
 */
export function chartBox(description, configuration) {
    Chart.defaults.color = themeColour("muted");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.animation = false;
    Chart.defaults.maintainAspectRatio = false;
    const canvas = element("canvas", { role: "img", "aria-label": description });
    const box = element("div", { class: "chart" }, canvas);
    new Chart(canvas, configuration);
    return box;
}

/** @typedef {{datasetIndex: number, index: number}} Hit */

/**
 * The options by which a click on a point or a bar opens its run.
 * @param {(hit: Hit) => number | undefined} runAt
 */
export function opensRuns(runAt) {
    /** @typedef {(event: unknown, hits: Hit[], chart: import("chart.js").Chart) => void} Handler */
    /** @type {Handler} */
    const onClick = (_, hits) => {
        const run = hits.map(runAt).find(Boolean);
        if (run) location.hash = `#/run/${run}`;
    };
    /** @type {Handler} */
    const onHover = (_, hits, { canvas }) => {
        canvas.style.cursor = hits.some(runAt) ? "pointer" : "";
    };
    return { onClick, onHover };
}

/** Free the charts that have left the page. */
export function releaseCharts() {
    for (const chart of Object.values(Chart.instances)) {
        if (!chart.canvas.isConnected) chart.destroy();
    }
}
