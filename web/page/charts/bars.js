// Horizontal bars, one a name.

import { scaleOf } from "podsim/charts/axes.js";
import { chartBox, opensRuns } from "podsim/charts/box.js";
import { format } from "podsim/core/format.js";
import { categoryColour, themeColour } from "podsim/core/theme.js";
import { WARNING_SIGN } from "podsim/core/wording.js";

const LINE_PX = 15;
const BAR_GAP_PX = 11;
const AXIS_PX = 60;
const LETTER_PX = 7;
const NAMES_SHARE = 0.5; // of the width: Chart.js clips what is longer

/**
 * The lines of a name, broken after spaces and equals signs.
 * @param {string} name
 * @param {number} letters in a line, at most
 */
function wrap(name, letters) {
    const line = new RegExp(`.{1,${letters}}(?:$|(?<=[ =]))|.{${letters}}`, "g");
    return name.match(line)?.map((each) => each.trim()) ?? [""];
}

/**
 * Wrap the names to the chart's width, and give the chart the height that they then need.
 * @param {import("chart.js").Chart} chart
 * @param {string[]} names
 * @param {number} widthPx
 */
function fitNames(chart, names, widthPx) {
    const letters = Math.max(1, Math.floor((NAMES_SHARE * widthPx) / LETTER_PX));
    const labels = names.map((name) => wrap(name, letters));
    const lines = Math.max(1, ...labels.map(({ length }) => length));
    chart.data.labels = labels;
    const heightPx = AXIS_PX + names.length * (BAR_GAP_PX + lines * LINE_PX);
    chart.canvas.parentElement?.style.setProperty("height", `${heightPx}px`);
}

/**
 * @param {import("podsim/charts/axes.js").ChartAxis} axis
 * @param {[name: string, value: number, run?: number, flag?: string][]} rows
 */
export function bars(axis, rows) {
    const names = rows.map(([name, , , flag]) => (flag ? `${name} ${WARNING_SIGN} ${flag}` : name));
    const colours = rows.map(([, , , flag]) => (flag ? themeColour("alert") : categoryColour(0)));
    const values = rows.map(([, value]) => value);
    const { scale, divisor } = scaleOf(axis, values);
    const data = values.map((value) => value / divisor);
    /** @param {{dataIndex: number}} item */
    const label = ({ dataIndex }) => format(values[dataIndex], axis.unit);
    /** @param {{dataIndex: number}[]} items */
    const title = ([{ dataIndex }]) => names[dataIndex];
    /** @type {(chart: import("chart.js").Chart, size: {width: number}) => void} */
    const onResize = (chart, { width }) => fitNames(chart, names, width);
    return chartBox(axis.label, {
        type: "bar",
        data: {
            labels: names,
            datasets: [{ data, backgroundColor: colours, borderRadius: 3, maxBarThickness: 22 }],
        },
        options: {
            onResize,
            ...opensRuns(({ index }) => rows[index][2]),
            indexAxis: "y",
            scales: { x: scale, y: { grid: { display: false }, ticks: { autoSkip: false } } },
            plugins: { legend: { display: false }, tooltip: { callbacks: { title, label } } },
        },
    });
}
