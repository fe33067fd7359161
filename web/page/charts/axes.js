// The axes of charts. Each has a label and a unit, and ticks that are round in that unit.

import { format, formatIn, formatNumber, unitFor } from "podsim/core/format.js";
import { themeColour } from "podsim/core/theme.js";

/**
 * @typedef {object} ChartAxis
 * @property {string} label
 * @property {Unit} unit
 * @property {boolean} [log] if the values are positive and far enough apart
 * @property {boolean} [tight] need not start at zero
 * @property {number} [max]
 */

const MAX_TICKS = 8;
const ROUNDING = 1e-9;
const LEAST_LOG_SPREAD = 2; // highest over lowest; less would leave a logarithmic axis two ticks
const MOST_SUBDIVIDED_SPREAD = 300;

/**
 * Round values that cover `low` to `high` on a logarithmic axis.
 * @param {number} low
 * @param {number} high
 * @param {boolean} binary
 */
function logTicks(low, high, binary) {
    const base = binary ? 2 : 10;
    const first = Math.floor(Math.log(low) / Math.log(base) + ROUNDING);
    const last = Math.max(first + 1, Math.ceil(Math.log(high) / Math.log(base) - ROUNDING));
    const stride = Math.ceil((last - first) / MAX_TICKS);
    const multiples = !binary && high / low < MOST_SUBDIVIDED_SPREAD ? [1, 2, 5] : [1];
    /** @type {number[]} */
    const ticks = [];
    for (let power = first; power < last + stride; power += stride) {
        ticks.push(...multiples.map((multiple) => multiple * base ** power));
    }
    return ticks.filter((_, index) => !(ticks[index + 1] <= low || ticks[index - 1] > high));
}

/** @param {number} value */
function isPowerOfTen(value) {
    return Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < ROUNDING;
}

/**
 * @param {Unit} unit
 * @param {number} low
 * @param {number} high
 */
function logScale(unit, low, high) {
    // Hours, days and kWh are no powers of ten, so such an axis keeps to the unit of its middle.
    const [size, name] = unitFor(Math.sqrt(low * high), unit);
    const oneUnit = unit !== "bytes" && !isPowerOfTen(size);
    const step = oneUnit ? size : 1;
    const binary = unit === "bytes" || unit === "count";
    const values = logTicks(low / step, high / step, binary).map((tick) => tick * step);
    return {
        type: "logarithmic",
        min: values[0],
        max: values.at(-1),
        ticks: {
            callback(/** @type {number} */ value) {
                if (oneUnit) return formatIn(value, [size, name]);
                // 1,000 s, and not 16.67 min.
                const isOdd = unit === "seconds" && !isPowerOfTen(unitFor(value, unit)[0]);
                return isOdd ? formatIn(value, unitFor(1, unit)) : format(value, unit);
            },
        },
        afterBuildTicks(/** @type {{ticks: object[]}} */ built) {
            built.ticks = values.map((value) => ({ value }));
        },
    };
}

/**
 * @param {ChartAxis} axis
 * @param {number} divisor
 */
function linearScale({ unit, tight, max }, divisor) {
    return {
        type: "linear",
        beginAtZero: !tight,
        max: max === undefined ? undefined : max / divisor,
        ticks: {
            maxTicksLimit: MAX_TICKS,
            precision: unit === "count" ? 0 : undefined,
            callback: (/** @type {number} */ value) => formatNumber(value),
        },
    };
}

/**
 * A Chart.js scale for `values`, which it is given divided by `divisor`. Linear axes have one
 * unit, in their title.
 * @param {ChartAxis} axis
 * @param {number[]} values
 */
export function scaleOf(axis, values) {
    const high = values.reduce((a, b) => Math.max(a, b), 0);
    const low = values.reduce((a, b) => Math.min(a, b), high);
    const log = Boolean(axis.log) && low > 0 && high >= LEAST_LOG_SPREAD * low;
    const [divisor, unitName] = log ? [1, ""] : unitFor(high, axis.unit);
    const own = log ? logScale(axis.unit, low, high) : linearScale(axis, divisor);
    const scale = {
        ...own,
        title: { display: true, text: unitName ? `${axis.label} (${unitName})` : axis.label },
        grid: { color: themeColour("line"), borderColor: themeColour("line") },
        ticks: { maxRotation: 0, autoSkipPadding: 14, includeBounds: false, ...own.ticks },
    };
    return { scale, divisor };
}
