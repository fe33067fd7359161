// What the chips did: chip by chip, operation by operation, and along a timeline.

import { bars } from "podsim/charts/bars.js";
import { plot, steppedSeries } from "podsim/charts/plot.js";
import { card, controls, note, swatch, wideCard } from "podsim/core/dom.js";
import { counted } from "podsim/core/format.js";
import { labelText } from "podsim/core/runs.js";
import { CATEGORY_COUNT, categoryColour, themeColour } from "podsim/core/theme.js";
import { timelinePicture } from "podsim/pictures/timeline.js";
import { zoomButtons } from "podsim/pictures/zoom_buttons.js";

const VISIBLE_DIFFERENCE = 0.005; // of the run's time

/** @param {RunDetail} run */
export function chipsCard({ chip_profile: profile, chips, span_s: timeS }) {
    const parts = {
        Compute: profile.compute_s,
        "Exposed communication": profile.exposed_comm_s,
        Idle: profile.idle_s,
    };
    const alike = Object.values(parts).every((values) =>
        values.every((value) => Math.abs(value - values[0]) <= timeS * VISIBLE_DIFFERENCE),
    );
    return (
        !alike &&
        card(
            "Time by chip",
            plot(
                { label: "Chip", unit: "count", max: chips },
                { label: "Time", unit: "seconds" },
                steppedSeries(parts, profile.block, "stack"),
            ),
            profile.block > 1 && note(`Aggregated: means over ${counted(profile.block, "chip")}.`),
        )
    );
}

/** @param {RunDetail} run */
export function operationsCard({ operations }) {
    return (
        operations.length > 1 &&
        card(
            "Longest operations",
            bars(
                { label: "Time on the average chip", unit: "seconds" },
                operations.map((each) => [labelText(each), each.time_s]),
            ),
            note("Operations on different streams overlap."),
        )
    );
}

/** @param {RunDetail} run */
export function timelineCard({ notes: { timeline }, span_s: timeS }) {
    const spans = timeline?.lanes.flatMap((lane) => lane.spans) ?? [];
    if (!timeline || spans.length < 2) return undefined;
    const durations = timeline.labels.map(() => 0);
    for (const [from, to, label] of spans) durations[label] += to - from;
    const ranked = [...durations.keys()]
        .filter((label) => durations[label] > 0)
        .sort((a, b) => durations[b] - durations[a]);
    const named = ranked.filter((label) => timeline.labels[label].name).slice(0, CATEGORY_COUNT);
    const other = themeColour("faint");
    const colours = timeline.labels.map((_, label) =>
        named.includes(label) ? categoryColour(named.indexOf(label)) : other,
    );
    const view = timelinePicture(timeline, timeS, colours);
    return wideCard(
        "Timeline",
        controls(
            ...named.map((label) => swatch(colours[label], labelText(timeline.labels[label]))),
            ranked.length > named.length && swatch(other, "other"),
        ),
        view.canvas,
        controls(
            note(
                "Scroll or pinch to zoom, and drag to slide.",
                spans.some(([, , , count]) => count > 1) &&
                    " Short operations of one kind are merged.",
                " Where several share a pixel, each is as high as its share of the time.",
            ),
            zoomButtons(view),
        ),
    );
}
