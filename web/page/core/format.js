// Quantities as people read them, in the same units as the command line.

/** @typedef {[number, string][]} Ladder sizes of units, from the smallest */

/**
 * @param {number} base
 * @param {string[]} names
 * @returns {Ladder}
 */
function powersOf(base, names) {
    return names.map((name, power) => [base ** power, name]);
}

/** @param {string} unit */
function decimal(unit) {
    return powersOf(
        1000,
        ["", "k", "M", "G", "T", "P", "E"].map((prefix) => prefix + unit),
    );
}

/** @type {Partial<Record<Unit, Ladder>>} */
const LADDERS = {
    seconds: [
        [1e-9, "ns"],
        [1e-6, "µs"],
        [1e-3, "ms"],
        [1, "s"],
        [60, "min"],
        [3600, "h"],
        [86400, "days"],
    ],
    bytes: powersOf(1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
    bytes_per_s: decimal("B/s"),
    flops: decimal("FLOP"),
    flops_per_s: decimal("FLOP/s"),
    watts: decimal("W"),
    hertz: decimal("Hz"),
    joules: [
        [1e-3, "mJ"],
        [1, "J"],
        [1e3, "kJ"],
        [3.6e6, "kWh"],
        [3.6e9, "MWh"],
        [3.6e12, "GWh"],
    ],
    fraction: [[0.01, "%"]],
};

/**
 * Spans keep to a unit up to so many seconds, as in podsim's answers: "27.26 h".
 * @type {[number, [number, string]][]}
 */
const LONG_SPANS = [
    [300, [1, "s"]],
    [7200, [60, "min"]],
    [172800, [3600, "h"]],
];
const ROUNDING = 1e-9;
const LEAST_SPELT_OUT = 1e-6;
const LEAST_SPELT_OUT_MONEY = 1e-4;
const FOUR_FIGURES = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
export function formatNumber(value) {
    const size = Math.abs(value);
    if (size !== 0 && size < LEAST_SPELT_OUT) return value.toExponential(2);
    return (size >= 1000 ? WHOLE : FOUR_FIGURES).format(value);
}

/**
 * The size and name of the unit that suits `value`.
 * @param {number} value
 * @param {Unit} unit
 * @returns {[number, string]}
 */
export function unitFor(value, unit) {
    const ladder = LADDERS[unit] ?? [[1, ""]];
    const size = Math.abs(value) || 1;
    return ladder.filter(([step]) => step <= size * (1 + ROUNDING)).at(-1) ?? ladder[0];
}

/**
 * @param {number} value
 * @param {[number, string]} unit as unitFor() gives it
 */
export function formatIn(value, [size, name]) {
    const number = formatNumber(value / size);
    return `${number} ${number === "1" && name === "days" ? "day" : name}`.trim();
}

/** @param {number} amount */
function formatMoney(amount) {
    const size = Math.abs(amount);
    if (size === 0 || size >= 1000) return WHOLE.format(amount);
    if (size >= 1) return amount.toFixed(2);
    return size >= LEAST_SPELT_OUT_MONEY ? amount.toPrecision(3) : amount.toExponential(2);
}

/** @param {number} percent */
function formatPercent(percent) {
    const rounded = Math.abs(percent) < 0.1 ? percent.toPrecision(1) : percent.toFixed(1);
    return `${formatNumber(Number(rounded))}%`;
}

/**
 * @param {unknown} value
 * @param {Unit} unit
 */
export function format(value, unit) {
    if (typeof value !== "number") return formatSetting(value);
    const span = unit === "seconds" && value >= 1 && LONG_SPANS.find(([below]) => value < below);
    if (span) return formatIn(value, span[1]);
    if (unit === "fraction") return formatPercent(100 * value);
    return unit === "money" ? formatMoney(value) : formatIn(value, unitFor(value, unit));
}

/**
 * An option's value or a figure that is no number.
 * @param {unknown} value
 * @returns {string}
 */
export function formatSetting(value) {
    if (value === null || value === undefined) return "";
    if (typeof value === "boolean") return value ? "yes" : "no";
    if (Array.isArray(value)) return value.map(formatSetting).join(", ");
    if (typeof value !== "object") return String(value);
    return Object.entries(value)
        .map(([key, item]) => `${key}=${formatSetting(item)}`)
        .join(", ");
}

/**
 * "4–7", or "4" alone.
 * @param {number} first
 * @param {number} last
 */
export function formatRange(first, last) {
    return last > first ? `${first}–${last}` : String(first);
}

/** @param {string} words */
export function capitalised(words) {
    if (/^p\d/.test(words)) return words; // a percentile
    return words.charAt(0).toUpperCase() + words.slice(1);
}

/**
 * "exposed_comm_s" gives "Exposed comm".
 * @param {string} key
 */
export function titleOf(key) {
    return capitalised(key.replace(/_(s|bytes|Bps|j|w)$/, "").replaceAll("_", " "));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
    return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}
