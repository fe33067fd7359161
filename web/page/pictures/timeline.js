// What a few chips did when: one lane a stream, to zoom and slide along.

import { clamp } from "podsim/core/arithmetic.js";
import { counted, format, formatNumber, unitFor } from "podsim/core/format.js";
import { labelText } from "podsim/core/runs.js";
import { themeColour } from "podsim/core/theme.js";
import { addTooltip, picture } from "podsim/pictures/canvas.js";
import { addGestures } from "podsim/pictures/gestures.js";

const LANE_PX = 22;
const LANE_GAP_PX = 4;
const AXIS_PX = 40;
const TICK_SPACING_PX = 90;
const MIN_SPAN_PX = 0.5;
const SEAM_PX = 0.75;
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
 * @param {Timeline} timeline
 * @param {number} totalS
 * @param {string[]} colours by label
 */
export function timelinePicture({ tick_s: tickS, labels, lanes }, totalS, colours) {
    const laneNames = lanes.map(({ chip, name, spans }) => {
        const [, , first] = spans[0];
        const doesOneThing = name !== "compute" && spans.every(([, , label]) => label === first);
        return `chip${chip} ${doesOneThing ? labelText(labels[first]).slice(0, MAX_NAME_LENGTH) : name}`;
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

    /** @type {import("podsim/pictures/canvas.js").Painter} */
    function paint(context, width) {
        leftPx =
            Math.max(...laneNames.map((name) => context.measureText(name).width)) + LANE_PX / 2;
        pxPerS = (width - leftPx) / shownS;
        drawAxis(context, width);
        lanes.forEach(({ spans }, lane) => {
            for (const [index, [from, to, label]] of spans.entries()) {
                const [left, right] = [
                    Math.max(xOf(from * tickS), leftPx),
                    Math.min(xOf(to * tickS), width),
                ];
                if (right < left) continue;
                const seam = right - left > LEAST_SEAMED_PX ? SEAM_PX : 0;
                // A sliver is widened to be seen, but never over the next operation.
                const roomPx = xOf((spans[index + 1]?.[0] ?? Infinity) * tickS) - left;
                context.fillStyle = colours[label];
                context.fillRect(
                    left,
                    lane * LANE_PX + LANE_GAP_PX / 2,
                    Math.max(right - left - seam, Math.min(MIN_SPAN_PX, roomPx)),
                    LANE_PX - LANE_GAP_PX,
                );
            }
        });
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
