// What Math lacks.

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
    return Math.min(Math.max(value, low), high);
}

/** @param {number[]} values */
export function sum(values) {
    return values.reduce((total, value) => total + value, 0);
}
