// A torus in three dimensions, to turn and zoom.
//
// A cable that wraps round is drawn as a stub at each end. Cables are stroked from far to near, in
// batches of one depth and colour, which keeps a frame of 18,432 of them to a few hundred strokes.

import { clamp } from "podsim/core/arithmetic.js";
import { themeColour } from "podsim/core/theme.js";
import { Camera } from "podsim/pictures/camera.js";
import { addTooltip, picture } from "podsim/pictures/canvas.js";
import { addGestures } from "podsim/pictures/gestures.js";
import { HEAT_LEVELS, describeHeat } from "podsim/pictures/heat.js";
import { STUB_CELLS, movedTo } from "podsim/pictures/lattice.js";

/**
 * @typedef {object} Scene
 * @property {import("podsim/pictures/lattice.js").Lattice} lattice
 * @property {import("podsim/pictures/heat.js").HeatScale} scale
 * @property {number} floor cables below this fraction of the scale are hidden
 * @property {string[]} marked chips at a fault
 *
 * @typedef {import("podsim/pictures/lattice.js").Cable} Cable
 * @typedef {{from: number[], to: number[], level: number, standsOut: boolean, cable: Cable}} Segment
 * @typedef {import("podsim/pictures/camera.js").Projection} Projection
 */

const DEPTH_BANDS = 10; // the last is for cables that stand out, wherever they are
const CLEAR_BAND = 7; // from here back, cables fade
const STANDING_OUT = { share: 0.01, levels: 4 }; // so few, and so much hotter than the rest
const FARTHEST_OPACITY = { thin: 0.08, thick: 0.3 };
const MAX_HEIGHT_PX = [220, 420, 540]; // by the number of axes
const MAX_THICK_SEGMENTS = 3000; // lines of one device pixel are several times quicker to draw
const MAX_DOTTED_CELLS = 512;
const PICK_RADIUS_PX = 14;
const STANDING_OUT_PX = 2; // added to the width of the line
const MARK_RADIUS_PX = 9;
const COMPASS_PX = 20;

/**
 * @param {Scene} scene
 * @returns {Segment[]}
 */
function segmentsOf({ lattice, scale, floor }) {
    const values = lattice.torus[scale.measure];
    const cables = lattice.cables();
    const levels = Uint8Array.from(cables, ({ index }) => scale.levelOf(values[index] ?? 0)).sort();
    const usualLevel = levels[Math.floor((levels.length - 1) * (1 - STANDING_OUT.share))];
    return cables.flatMap((cable) => {
        const { at, axis, index } = cable;
        const value = values[index] ?? 0;
        if (value < floor * scale.top) return [];
        const level = scale.levelOf(value);
        /** @type {(from: number[], cells: number) => Segment} */
        const segment = (from, cells) => ({
            from,
            to: movedTo(from, axis, from[axis] + cells),
            level,
            standsOut: level >= usualLevel + STANDING_OUT.levels,
            cable,
        });
        if (at[axis] < lattice.shape[axis] - 1) return [segment(at, 1)];
        const outward = segment(at, STUB_CELLS);
        return lattice.torus.axes[axis].wraps
            ? [outward, segment(lattice.neighbour(at, axis, 1), -STUB_CELLS)]
            : [outward];
    });
}

/**
 * Later batches are drawn over earlier ones.
 * @param {Segment} segment
 * @param {number[]} start projected
 * @param {number[]} end
 */
function batchOf({ level, standsOut }, start, end) {
    const band = clamp(Math.floor(((start[2] + end[2]) / 2) * DEPTH_BANDS), 0, DEPTH_BANDS - 2);
    return (standsOut ? DEPTH_BANDS - 1 : band) * HEAT_LEVELS + level;
}

/**
 * @param {Segment[]} segments
 * @param {number} cellPx
 */
function lineWidthPx(segments, cellPx) {
    return segments.length > MAX_THICK_SEGMENTS ? 1 / devicePixelRatio : clamp(cellPx / 16, 1.5, 5);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Segment[]} segments
 * @param {Projection} project
 * @param {string[]} colours
 */
function strokeSegments(context, segments, project, colours) {
    /** @type {number[][]} */
    const batches = Array.from({ length: DEPTH_BANDS * HEAT_LEVELS }, () => []);
    for (const segment of segments) {
        const [start, end] = [project(segment.from), project(segment.to)];
        batches[batchOf(segment, start, end)].push(start[0], start[1], end[0], end[1]);
    }
    const width = context.lineWidth;
    const farthestOpacity =
        FARTHEST_OPACITY[segments.length > MAX_THICK_SEGMENTS ? "thin" : "thick"];
    batches.forEach((ends, batch) => {
        const band = Math.floor(batch / HEAT_LEVELS);
        const nearness = Math.min(1, band / CLEAR_BAND);
        context.globalAlpha = farthestOpacity + (1 - farthestOpacity) * nearness ** 2;
        context.lineWidth = band === DEPTH_BANDS - 1 ? width + STANDING_OUT_PX : width;
        context.strokeStyle = colours[batch % HEAT_LEVELS];
        context.beginPath();
        for (let at = 0; at < ends.length; at += 4) {
            context.moveTo(ends[at], ends[at + 1]);
            context.lineTo(ends[at + 2], ends[at + 3]);
        }
        context.stroke();
    });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number[][]} points
 * @param {number} radius
 */
function traceCircles(context, points, radius) {
    context.beginPath();
    for (const [x, y] of points) {
        context.moveTo(x + radius, y);
        context.arc(x, y, radius, 0, 2 * Math.PI);
    }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Scene["lattice"]} lattice
 * @param {number} height
 */
function drawCompass(context, camera, lattice, height) {
    const [x, y] = [1.6 * COMPASS_PX, height - 1.6 * COMPASS_PX];
    context.strokeStyle = context.fillStyle = themeColour("muted");
    context.lineWidth = 1.5;
    context.textAlign = "center";
    for (const axis of lattice.axes) {
        const [dx, dy, dz] = movedTo([0, 0, 0], axis, COMPASS_PX);
        const [right, up] = camera.rotation()(dx, dy, dz);
        context.beginPath();
        context.moveTo(x, y);
        context.lineTo(x + right, y - up);
        context.stroke();
        context.fillText(lattice.torus.axes[axis].name, x + 1.4 * right, y - 1.4 * up);
    }
}

/**
 * @param {number[]} point
 * @param {number[]} start of a line
 * @param {number[]} end
 */
function distanceToLine([x, y], [startX, startY], [endX, endY]) {
    const [dx, dy] = [endX - startX, endY - startY];
    const along = clamp(((x - startX) * dx + (y - startY) * dy) / (dx * dx + dy * dy || 1), 0, 1);
    return Math.hypot(startX + along * dx - x, startY + along * dy - y);
}

/**
 * The cable that is drawn on top at a pixel; between cables, the nearest.
 * @param {Segment[]} segments
 * @param {ReturnType<Camera["view"]>} view
 * @param {number[]} pixel
 */
function cableAt(segments, { project, cellPx }, pixel) {
    const widthPx = lineWidthPx(segments, cellPx);
    let [best, bestScore] = [/** @type {Cable | undefined} */ (undefined), -PICK_RADIUS_PX];
    for (const segment of segments) {
        const [start, end] = [project(segment.from), project(segment.to)];
        const distance = distanceToLine(pixel, start, end);
        const covers = 2 * distance <= widthPx + (segment.standsOut ? STANDING_OUT_PX : 0);
        const score = covers ? batchOf(segment, start, end) : -distance;
        if (score >= bestScore) [best, bestScore] = [segment.cable, score];
    }
    return best;
}

/** @param {Scene} scene */
export function torusPicture(scene) {
    const newCamera = () => new Camera(scene.lattice.shape);
    let camera = newCamera();
    let segments = segmentsOf(scene);

    /** @type {import("podsim/pictures/canvas.js").Painter} */
    function paint(context, width, height) {
        const { lattice, scale, marked } = scene;
        const { project, cellPx } = camera.view(lattice.shape, width, height);
        context.lineWidth = lineWidthPx(segments, cellPx);
        strokeSegments(context, segments, project, scale.colours);

        const [across, deep, high] = lattice.shape;
        if (across * deep * high <= MAX_DOTTED_CELLS) {
            traceCircles(context, lattice.cells().map(project), clamp(cellPx / 16, 1.5, 6));
            context.fillStyle = themeColour("muted");
            context.fill();
        }
        const faults = marked.map((name) => lattice.cellOfChip(name));
        traceCircles(
            context,
            faults.flatMap((at) => (at ? [project(at)] : [])),
            MARK_RADIUS_PX,
        );
        context.strokeStyle = themeColour("alert");
        context.lineWidth = 2.5;
        context.stroke();
        drawCompass(context, camera, lattice, height);
    }

    const { canvas, redraw } = picture(
        "The torus, with links coloured by their load",
        paint,
        (width) => Math.min(width, MAX_HEIGHT_PX[scene.lattice.axes.length - 1]),
    );

    canvas.classList.add("turnable");

    /** @type {import("podsim/pictures/gestures.js").OnZoom} */
    function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
        redraw();
        return camera.zoomBy(factor, [x - canvas.clientWidth / 2, y - canvas.clientHeight / 2]);
    }

    addGestures(
        canvas,
        (dx, dy, shifted) => {
            if (shifted) camera.move(dx, dy);
            else camera.turn(dx, dy);
            redraw();
        },
        zoomBy,
    );

    addTooltip(canvas, (x, y) => {
        const { lattice } = scene;
        const view = camera.view(lattice.shape, canvas.clientWidth, canvas.clientHeight);
        const cable = cableAt(segments, view, [x, y]);
        if (!cable) return undefined;
        const way = `from ${lattice.describeCell(cable.at)} along ${lattice.torus.axes[cable.axis].name}`;
        return [lattice.nameOf(cable), way, describeHeat(lattice.torus, cable.index)]
            .filter(Boolean)
            .join("\n");
    });

    return {
        canvas,
        zoomBy,
        /** Call when the scene has changed. */
        update() {
            segments = segmentsOf(scene);
            redraw();
        },
        reset() {
            camera = newCamera();
            redraw();
        },
    };
}
