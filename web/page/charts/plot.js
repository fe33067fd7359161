// Points, lines and stacked areas against two axes. Series differ in shape as well as in colour.

import { scaleOf } from "podsim/charts/axes.js";
import { chartBox, opensRuns } from "podsim/charts/box.js";
import { element, note } from "podsim/core/dom.js";
import { format } from "podsim/core/format.js";
import { CATEGORY_COUNT, categoryColour, themeColour } from "podsim/core/theme.js";
import { WARNING_SIGN } from "podsim/core/wording.js";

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

const STYLES = {
    curve: { showLine: true, pointRadius: 4 },
    dots: { showLine: false, pointRadius: 3.5, borderWidth: 1 },
    ghosts: {
        showLine: false,
        pointRadius: 3.5,
        borderWidth: 1,
        backgroundColor: "transparent",
        order: 1,
    },
    flags: {
        showLine: false,
        pointRadius: 9,
        pointHoverRadius: 9,
        pointStyle: "crossRot",
        order: -1,
    },
    ring: {
        showLine: false,
        pointRadius: 8,
        pointHoverRadius: 8,
        pointStyle: "circle",
        backgroundColor: "transparent",
    },
    line: { showLine: true, pointRadius: 0 },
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
        order: 1,
    },
};
/** @type {Partial<Record<Style, "muted" | "alert" | "text">>} */
const STYLE_COLOURS = { guide: "muted", ghosts: "muted", flags: "alert", ring: "text" };
const POINT_SHAPES = ["circle", "rect", "triangle", "rectRot", "rectRounded"];
const DASHES = [[], [7, 3], [2, 2]];
const MAX_SERIES = 2 * CATEGORY_COUNT;

/** @param {number} seriesCount */
function legendFor(seriesCount) {
    const labels = { usePointStyle: true, boxWidth: 8, boxHeight: 8, color: themeColour("text") };
    return { display: seriesCount > 1, position: "bottom", labels };
}

/**
 * @param {Series} series
 * @param {number} index
 */
function lookOf({ style }, index) {
    const own = STYLE_COLOURS[style];
    const colour = own ? themeColour(own) : categoryColour(index);
    return {
        borderColor: colour,
        backgroundColor: style === "dots" ? `${colour}b0` : colour,
        borderWidth: 2,
        borderDash:
            DASHES[style === "curve" ? Math.floor(index / CATEGORY_COUNT) : index % DASHES.length],
        pointStyle: POINT_SHAPES[index % POINT_SHAPES.length],
        pointHitRadius: 8,
        clip: 8,
        ...STYLES[style],
    };
}

/**
 * A cross over each point that has a flag, in a series for each flag.
 * @param {Point[]} points
 * @returns {Series[]}
 */
function flagSeries(points) {
    return [...new Set(points.map(({ flag }) => flag))].filter(Boolean).map((flag) => ({
        name: `${WARNING_SIGN} ${flag}`,
        style: "flags",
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
    const series = allSeries.slice(0, MAX_SERIES);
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
    const datasets = series.map((each, index) => ({
        label: each.name,
        data: each.points.map((point) => ({
            x: point.x / across.divisor,
            y: point.y / up.divisor,
        })),
        ...lookOf(each, index),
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
            plugins: { legend: legendFor(series.length), tooltip: { callbacks: { label } } },
        },
    });
    box.style.setProperty("--series", String(series.length));
    return element(
        "div",
        {},
        box,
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
