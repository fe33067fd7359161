// Links in figures: by tier, the hottest, and over time.

import { plot, steppedSeries } from "podsim/charts/plot.js";
import { card, code, element, note, wideCard } from "podsim/core/dom.js";
import { format } from "podsim/core/format.js";
import { column, table } from "podsim/core/table.js";

const HOTTEST_AT_FIRST = 8;
const SUGGESTED_SAMPLES = 100;

/** @param {{kind: string, tier: string}} link */
export function tierName({ kind, tier }) {
    return kind === tier ? kind : `${kind} (${tier})`;
}

/**
 * A fraction, with a bar behind it.
 * @param {string} label
 * @param {string} key
 * @returns {import("podsim/core/table.js").Column<any>}
 */
function meterColumn(label, key) {
    return {
        ...column(label, key, "fraction"),
        show(row) {
            const meter = element("span", { class: "meter" }, format(row[key], "fraction"));
            meter.style.setProperty("--fraction", String(row[key]));
            return meter;
        },
    };
}

/** @param {RunDetail} run */
function samplingHint({ span_s: spanS }) {
    const interval = format(Number((spanS / SUGGESTED_SAMPLES).toPrecision(1)), "seconds").replace(
        " ",
        "",
    );
    return note("To see the load over time, run again with ", code(`--sample ${interval}`), ".");
}

/** @param {RunDetail} run */
export function tiersCard(run) {
    const { tiers } = run;
    return (
        tiers.length > 0 &&
        card(
            "Load by axis and tier",
            table(
                [
                    { label: "Tier", value: tierName },
                    column("Links", "links", "count"),
                    column("Carried", "bytes", "bytes"),
                    meterColumn("Mean use", "mean_utilization"),
                    meterColumn("Peak use", "max_utilization"),
                ],
                tiers,
            ),
            !run.load && samplingHint(run),
        )
    );
}

/** @param {RunDetail} run */
export function hottestCard(run) {
    const hasParallel = run.hottest_links.some(({ cables }) => cables > 1);
    const hasWaits = run.hottest_links.some((link) => link.wait_s !== null);
    const waits = [
        column("Waiting", "wait_s", "seconds"),
        column("Longest queue", "max_queue_bytes", "bytes"),
    ];
    return (
        run.hottest_links.length > 0 &&
        wideCard(
            "Hottest links",
            table(
                [
                    column("From", "src"),
                    column("To", "dst"),
                    { label: "Tier", value: tierName },
                    ...(hasParallel ? [column("Cables", "cables", "count")] : []),
                    column("Bandwidth", "bandwidth_Bps", "bytes_per_s"),
                    column("Carried", "bytes", "bytes"),
                    meterColumn("Utilisation", "utilization"),
                    ...(hasWaits ? waits : []),
                ],
                run.hottest_links,
                HOTTEST_AT_FIRST,
            ),
            note(
                "Each place is listed once, in its busier direction.",
                hasParallel && " Where cables run side by side, the figures are those of one.",
            ),
        )
    );
}

/** @param {RunDetail} run */
export function loadCard({ load }) {
    return (
        load &&
        card(
            "Link load over time",
            plot(
                { label: "Time", unit: "seconds" },
                { label: "Mean utilisation", unit: "fraction" },
                steppedSeries(
                    Object.fromEntries(
                        load.tiers.map((tier) => [tierName(tier), tier.utilization]),
                    ),
                    load.interval_s,
                    "steps",
                ),
            ),
        )
    );
}
