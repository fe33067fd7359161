// Points, lines and stacked areas against two axes. Series differ in shape as well as in colour.

import { scaleOf } from "podsim/charts/axes.js";
import { chartBox, opensRuns } from "podsim/charts/box.js";
import { button, element, note } from "podsim/core/dom.js";
import { format } from "podsim/core/format.js";
import { CATEGORY_COUNT, categoryColour, themeColour } from "podsim/core/theme.js";
import { MERE_WARNING, WARNING_SIGN } from "podsim/core/wording.js";

/**
 * @typedef {import("podsim/charts/axes.js").ChartAxis} ChartAxis
 *
 * @typedef {object} Point
 * @property {number} x
 * @property {number} y
 * @property {string} [name] for the tooltip
 * @property {number} [run] opened by a click
 * @property {string} [flag] what is wrong with that run
 *
 * @typedef {object} Series
 * @property {string} name
 * @property {Point[]} points
 * @property {Style} style
 *
 * @typedef {keyof typeof STYLES} Style
 */

const UNDERMOST = 1e9;
const STYLES = {
    curve: { showLine: true, pointRadius: 4 },
    dots: { showLine: false, pointRadius: 3.5, borderWidth: 1 },
    ghosts: {
        showLine: false,
        pointRadius: 3.5,
        borderWidth: 1,
        pointStyle: "circle",
        backgroundColor: "transparent",
        order: UNDERMOST,
    },
    flags: {
        showLine: false,
        pointRadius: 9,
        pointHoverRadius: 9,
        pointStyle: "crossRot",
        order: -1,
    },
    cautions: {
        showLine: false,
        pointRadius: 11,
        pointHoverRadius: 11,
        pointStyle: "triangle",
        backgroundColor: "transparent",
        borderWidth: 1,
    },
    ring: {
        showLine: false,
        pointRadius: 8,
        pointHoverRadius: 8,
        pointStyle: "circle",
        backgroundColor: "transparent",
    },
    line: { showLine: true, pointStyle: "line", pointRadius: 0 },
    steps: { showLine: true, pointStyle: "line", pointRadius: 0, stepped: true },
    stack: {
        showLine: true,
        pointRadius: 0,
        stepped: true,
        fill: "stack",
        pointStyle: "rect",
        borderWidth: 0,
    },
    guide: {
        showLine: true,
        pointRadius: 0,
        borderDash: [5, 4],
        pointStyle: "line",
        borderWidth: 1.2,
        order: UNDERMOST,
    },
};
/** @type {Partial<Record<Style, "muted" | "alert" | "text">>} */
const STYLE_COLOURS = {
    guide: "muted",
    ghosts: "muted",
    flags: "alert",
    cautions: "alert",
    ring: "text",
};
const POINT_SHAPES = ["circle", "rect", "triangle", "rectRot"];
const DASHES = [[], [7, 3], [2, 2]];
const MAX_SERIES = 2 * CATEGORY_COUNT;

/** @type {Record<string, [filled: string, hollow?: string]>} */
const GLYPHS = {
    circle: ["●", "○"],
    rect: ["■"],
    triangle: ["▲", "△"],
    rectRot: ["◆"],
    crossRot: ["✕"],
};

/**
 * As text, which wraps: Chart.js's own legend clips long names, and takes its room from the plot.
 * A click on a name hides its series.
 * @param {HTMLElement} box
 * @param {({label: string} & ReturnType<typeof lookOf>)[]} datasets
 */
function legendOf(box, datasets) {
    const entries = datasets.map((dataset, index) => {
        const { label, pointStyle, borderColor, backgroundColor, borderDash } = dataset;
        const glyph = GLYPHS[pointStyle]?.[Number(backgroundColor === "transparent")];
        const mark = element("i", {}, glyph ?? (borderDash.length > 0 ? "╌" : "─"));
        mark.style.color = borderColor;
        const entry = button(label, () => {
            const chart = Chart.getChart(/** @type {HTMLCanvasElement} */ (box.firstChild));
            const isShown = !chart?.isDatasetVisible(index);
            chart?.setDatasetVisibility(index, isShown);
            chart?.update();
            entry.setAttribute("aria-pressed", String(isShown));
        });
        entry.setAttribute("aria-pressed", "true");
        entry.prepend(mark);
        return entry;
    });
    return element("div", { class: "legend" }, ...entries);
}

/**
 * @param {Series} series
 * @param {number} index
 */
function lookOf({ style, points }, index) {
    const lap = Math.floor(index / CATEGORY_COUNT); // of the colours
    const own = STYLE_COLOURS[style];
    const colour = own ? themeColour(own) : categoryColour(index);
    return {
        borderColor: colour,
        backgroundColor: style === "dots" ? `${colour}b0` : colour,
        borderWidth: 2,
        borderDash: DASHES[style === "curve" ? lap : index % DASHES.length],
        pointStyle: POINT_SHAPES[(index + lap) % POINT_SHAPES.length],
        pointHitRadius: 8,
        clip: 12,
        order: style === "dots" ? points.length : 0, // the few are drawn over the many
        ...STYLES[style],
    };
}

/**
 * A mark over each point that has a flag, in a series for each flag.
 * @param {Point[]} points
 * @returns {Series[]}
 */
function flagSeries(points) {
    return [...new Set(points.map(({ flag }) => flag))].filter(Boolean).map((flag) => ({
        name: `${WARNING_SIGN} ${flag}`,
        style: flag === MERE_WARNING ? "cautions" : "flags",
        points: points
            .filter((point) => point.flag === flag)
            .map((point) => ({ ...point, name: "" })),
    }));
}

/**
 * @param {ChartAxis} x
 * @param {ChartAxis} y
 * @param {Series[]} allSeries
 */
export function plot(x, y, allSeries) {
    let series = allSeries.slice(0, MAX_SERIES);
    const points = series.flatMap((each) => each.points);
    series.push(...flagSeries(points));
    const across = scaleOf(
        x,
        points.map((point) => point.x),
    );
    const up = scaleOf(
        y,
        points.map((point) => point.y),
    );
    // A series without points keeps its colour, so that the next has the same one in every chart.
    const looks = series.map(lookOf).filter((_, index) => series[index].points.length > 0);
    series = series.filter((each) => each.points.length > 0);
    const datasets = series.map((each, index) => ({
        label: each.name,
        data: each.points.map((point) => ({
            x: point.x / across.divisor,
            y: point.y / up.divisor,
        })),
        ...looks[index],
    }));

    /** @param {{datasetIndex: number, dataIndex: number}} item */
    const label = ({ datasetIndex, dataIndex }) => {
        const point = series[datasetIndex].points[dataIndex];
        const name = point.name || series[datasetIndex].name;
        return `${name}: ${format(point.y, y.unit)} at ${format(point.x, x.unit)}`;
    };

    const stacked = series.some((each) => each.style === "stack");
    const box = chartBox(`${y.label} against ${x.label}`, {
        type: "scatter",
        data: { datasets },
        options: {
            ...opensRuns(({ datasetIndex, index }) => series[datasetIndex].points[index].run),
            interaction: { mode: "nearest", intersect: true },
            scales: { x: across.scale, y: { ...up.scale, stacked } },
            plugins: { legend: { display: false }, tooltip: { callbacks: { label } } },
        },
    });
    return element(
        "div",
        {},
        box,
        datasets.length > 1 && legendOf(box, datasets),
        allSeries.length > MAX_SERIES &&
            note(`The first ${MAX_SERIES} of ${allSeries.length} series are drawn.`),
    );
}

/**
 * Values at even steps from 0, each held until the next.
 * @param {Record<string, number[]>} valuesByName
 * @param {number} step
 * @param {Style} style
 * @returns {Series[]}
 */
export function steppedSeries(valuesByName, step, style) {
    return Object.entries(valuesByName).map(([name, values]) => ({
        name,
        style,
        points: [...values, ...values.slice(-1)].map((y, index) => ({ x: index * step, y })),
    }));
}
