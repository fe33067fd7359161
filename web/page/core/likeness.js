// Which figures of two runs may be held against each other.

/** Figures that grow with the work that was simulated: a step's batch, a message, a span. */
const TOTALS = new Set(
    `time_s cost energy_j carbon_kg link_bytes compute_s exposed_comm_s bubble_s idle_s bound_s
    failures interruptions work_chip_s`.split(/\s+/),
);

/** Figures that say how far a run falls short, and so hold where its speed and cost do not. */
const LIMITS = new Set(["memory_bytes", "capacity_per_s", "max_rate_per_s", "offered", "accepted"]);

/**
 * @param {Run} run
 * @param {string} key
 */
export function isMoot({ shortfall }, key) {
    return Boolean(shortfall) && !LIMITS.has(key);
}

/**
 * The size of the work behind a figure, or nothing for a rate, a share or a figure per token.
 * @param {Run} run
 * @param {string} key
 */
function workBehind({ command, scenario, result, option_values: values }, key) {
    if (key.startsWith("total_")) return String(values.tokens);
    if (!TOTALS.has(key)) return "";
    /** @type {Record<string, unknown[]>} */
    const sizes = {
        collective: [result.op, result.size_bytes],
        matmul: [result.m, result.k, result.n],
        train: [result.batch * (result.seq_len ?? 1)],
        infer: [result.requests, Math.round(result.output_tokens_per_s * result.time_s)],
        traffic: [result.injected],
        replay: [scenario.trace, result.ranks],
        fleet: [result.time_s],
    };
    return String(sizes[command]);
}

/**
 * Whether a figure measures the same amount of work in all the runs.
 * @param {Run[]} runs
 * @param {string} key
 */
export function isLikeWithLike(runs, key) {
    const [first] = runs;
    return runs.every(
        (run) => run.command === first.command && workBehind(run, key) === workBehind(first, key),
    );
}

/**
 * "+12.5%" or "same"; nothing unless both are numbers.
 * @param {unknown} value
 * @param {unknown} base
 */
export function formatChange(value, base) {
    if (typeof value !== "number" || typeof base !== "number") return undefined;
    if (value === base) return "same";
    const percent = 100 * (value / base - 1);
    if (!Number.isFinite(percent)) return undefined;
    return `${percent > 0 ? "+" : "−"}${Math.abs(percent).toFixed(1)}%`;
}

/**
 * The change of a figure from `base` to `run`. There is none where it would mislead.
 * @param {Run} run
 * @param {Run} base
 * @param {string} key
 */
export function changeBetween(run, base, key) {
    return isMoot(run, key) || isMoot(base, key) || !isLikeWithLike([run, base], key)
        ? undefined
        : formatChange(run.result[key], base.result[key]);
}
