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

/** Free the charts that have left the page. */
export function releaseCharts() {
    for (const chart of Object.values(Chart.instances)) {
        if (!chart.canvas.isConnected) chart.destroy();
    }
}
