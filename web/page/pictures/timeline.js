// What a few chips did when: one lane a stream, to zoom and slide along.

import { clamp, sum } from "podsim/core/arithmetic.js";
import { counted, format, formatNumber, unitFor } from "podsim/core/format.js";
import { labelText } from "podsim/core/runs.js";
import { themeColour } from "podsim/core/theme.js";
import { addTooltip, picture } from "podsim/pictures/canvas.js";
import { addGestures } from "podsim/pictures/gestures.js";

const LANE_PX = 22;
const LANE_GAP_PX = 4;
const AXIS_PX = 40;
const TICK_SPACING_PX = 90;
const LEAST_BUSY_SHARE = 0.25; // of a lane's height, so that a lone short operation is seen
const LEAST_SEAMED_PX = 6;
const MAX_NAME_LENGTH = 20;
const MAX_ZOOM = 200;

/**
 * The first of 1, 2, 5, 10, 20, … that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
}

/**
 * For each column of the screen's pixels, the share of it that each colour covers.
 * @param {[left: number, right: number, colour: string][]} strips in those pixels
 */
function coverage(strips) {
    /** @type {Map<number, Map<string, number>>} */
    const columns = new Map();
    for (const [left, right, colour] of strips) {
        for (let x = Math.floor(left); x < right; x++) {
            const shares = columns.get(x) ?? new Map();
            const share = Math.min(right, x + 1) - Math.max(left, x);
            columns.set(x, shares.set(colour, (shares.get(colour) ?? 0) + share));
        }
    }
    return columns;
}

/**
 * Operations that share a column are stacked in it, in whole pixels. Blended, their colours would
 * give a third operation's.
 * @param {CanvasRenderingContext2D} context unscaled
 * @param {ReturnType<typeof coverage>} columns
 * @param {number} bottom
 * @param {number} height
 */
function paintColumns(context, columns, bottom, height) {
    for (const [x, shares] of columns) {
        const busy = sum([...shares.values()]);
        const scale = (height * clamp(busy, LEAST_BUSY_SHARE, 1)) / busy;
        let below = 0;
        for (const [colour, share] of [...shares].sort()) {
            const [from, to] = [below, (below += share)].map((each) => Math.round(each * scale));
            context.fillStyle = colour;
            context.fillRect(x, bottom - to, 1, to - from);
        }
    }
}

/**
 * @param {Timeline} timeline
 * @param {number} totalS
 * @param {string[]} colours by label
 */
export function timelinePicture({ tick_s: tickS, labels, lanes }, totalS, colours) {
    const laneNames = lanes.map(({ chip, name, spans }) => {
        const [, , first] = spans[0];
        const doesOneThing = name !== "compute" && spans.every(([, , label]) => label === first);
        const work = doesOneThing && labelText(labels[first]).slice(0, MAX_NAME_LENGTH);
        return `chip${chip} ${work || name}`;
    });
    const lanesPx = lanes.length * LANE_PX;
    let [startS, shownS] = [0, totalS];
    let [leftPx, pxPerS] = [0, 1];

    /** @param {number} timeS */
    const xOf = (timeS) => leftPx + (timeS - startS) * pxPerS;
    /** @param {number} x */
    const timeAt = (x) => startS + (x - leftPx) / pxPerS;

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number} width
     */
    function drawAxis(context, width) {
        const [unitS, unitName] = unitFor(startS + shownS, "seconds");
        const stepS = roundStep(TICK_SPACING_PX / pxPerS / unitS) * unitS;
        context.textAlign = "center";
        for (
            let tick = Math.ceil(startS / stepS);
            xOf(tick * stepS) < width - LANE_PX / 2;
            tick++
        ) {
            const x = xOf(tick * stepS);
            context.fillStyle = themeColour("line");
            context.fillRect(x, 0, 1, lanesPx);
            context.fillStyle = themeColour("muted");
            context.fillText(formatNumber((tick * stepS) / unitS), x, lanesPx + AXIS_PX / 4);
        }
        context.fillText(`Time (${unitName})`, (leftPx + width) / 2, lanesPx + (3 * AXIS_PX) / 4);
        context.textAlign = "left";
        laneNames.forEach((name, lane) => context.fillText(name, 0, (lane + 0.5) * LANE_PX));
    }

    /**
     * What is in view of an operation. A long one has straight edges, and a seam after it.
     * @param {Span} span
     * @param {number} width
     * @returns {Parameters<typeof coverage>[0]}
     */
    function stripOf([from, to, label], width) {
        const [left, right] = [from, to].map(
            (tick) => clamp(xOf(tick * tickS), leftPx, width) * devicePixelRatio,
        );
        if (right - left > LEAST_SEAMED_PX * devicePixelRatio)
            return [[Math.round(left), Math.round(right) - 1, colours[label]]];
        return right > left ? [[left, right, colours[label]]] : [];
    }

    /** @type {import("podsim/pictures/canvas.js").Painter} */
    function paint(context, width) {
        leftPx =
            Math.max(...laneNames.map((name) => context.measureText(name).width)) + LANE_PX / 2;
        pxPerS = (width - leftPx) / shownS;
        drawAxis(context, width);
        context.resetTransform();
        const pixels = (/** @type {number} */ cssPx) => Math.round(cssPx * devicePixelRatio);
        lanes.forEach(({ spans }, lane) =>
            paintColumns(
                context,
                coverage(spans.flatMap((span) => stripOf(span, width))),
                pixels((lane + 1) * LANE_PX - LANE_GAP_PX / 2),
                pixels(LANE_PX - LANE_GAP_PX),
            ),
        );
    }

    const { canvas, redraw } = picture("Operations over time", paint, () => lanesPx + AXIS_PX);

    /** @param {number} timeS */
    function slideTo(timeS) {
        startS = clamp(timeS, 0, totalS - shownS);
        redraw();
    }

    /**
     * @param {number} factor
     * @param {number} [x] the pixel that stays where it is
     */
    function zoomBy(factor, x = (leftPx + canvas.clientWidth) / 2) {
        const anchorS = timeAt(x);
        const share = (anchorS - startS) / shownS;
        const before = shownS;
        shownS = clamp(shownS / factor, totalS / MAX_ZOOM, totalS);
        slideTo(anchorS - share * shownS);
        return shownS !== before;
    }

    addGestures(canvas, (dx) => slideTo(startS - dx / pxPerS), zoomBy);
    addTooltip(canvas, (x, y) => {
        const timeS = timeAt(x);
        const span = lanes[Math.floor(y / LANE_PX)]?.spans.find(
            ([from, to]) =>
                x >= leftPx && from * tickS <= timeS && timeS <= to * tickS + 1 / pxPerS,
        );
        if (!span) return undefined;
        const [from, to, label, count] = span;
        return (
            `${count > 1 ? `${counted(count, "operation")}: ` : ""}${labelText(labels[label]) || "other"}\n` +
            `${format((to - from) * tickS, "seconds")} from ${format(from * tickS, "seconds")}`
        );
    });
    return { canvas, zoomBy, reset: () => zoomBy(1 / MAX_ZOOM) };
}
