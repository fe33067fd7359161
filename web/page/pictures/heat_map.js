// Flat heat maps: a row of small panels of cells, wrapped to the page's width.

import { clamp } from "podsim/core/arithmetic.js";
import { themeColour } from "podsim/core/theme.js";
import { addTooltip, picture } from "podsim/pictures/canvas.js";

/**
 * @typedef {object} Cell
 * @property {string} colour
 * @property {boolean} marked
 * @property {() => string} describe
 *
 * @typedef {object} HeatMap
 * @property {string} description
 * @property {string[]} titles one a panel
 * @property {number} wishedHeight in pixels
 * @property {number} columns of every panel
 * @property {number} rows of every panel, counted from the bottom
 * @property {(panel: number, column: number, row: number) => Cell | undefined} cellAt
 */

const CELL_RANGE_PX = [4, 44];
const TITLE_PX = 20;
const GAP_PX = 12;
const LETTER_PX = 7;

/**
 * The largest cells that keep the map within the width, and about the wished height.
 * @param {HeatMap} map
 * @param {number} width
 */
function layOut({ titles, columns, rows, wishedHeight }, width) {
    const [smallest, largest] = CELL_RANGE_PX;
    const titleWidth = LETTER_PX * titles[titles.length - 1].length;
    for (let size = clamp(Math.floor(width / columns), smallest, largest); ; size--) {
        const cellHeight = Math.min(size, wishedHeight / rows);
        const cellWidth = Math.min(Math.max(cellHeight, smallest), width / columns);
        const pitchX = Math.max(columns * cellWidth, titleWidth) + GAP_PX;
        const pitchY = TITLE_PX + rows * cellHeight + GAP_PX;
        const across = Math.max(1, Math.floor((width + GAP_PX) / pitchX));
        const height = Math.ceil(titles.length / across) * pitchY - GAP_PX;
        if (height <= wishedHeight + TITLE_PX || size === smallest) {
            return { cellWidth, cellHeight, pitchX, pitchY, across, height };
        }
    }
}

/**
 * The width past which the map would grow no more.
 * @param {HeatMap} map
 */
export function fullWidthPx(map) {
    return map.titles.length * layOut(map, Number.MAX_SAFE_INTEGER).pitchX;
}

/** @param {HeatMap} map */
export function heatMap(map) {
    /** @type {import("podsim/pictures/canvas.js").Painter} */
    function paint(context, width) {
        const { cellWidth, cellHeight, pitchX, pitchY, across } = layOut(map, width);
        const seam = Math.min(cellWidth, cellHeight) > CELL_RANGE_PX[0] ? 1 : 0;
        const titleColour = themeColour("muted");
        const marks = new Path2D();
        map.titles.forEach((title, panel) => {
            const [left, top] = [(panel % across) * pitchX, Math.floor(panel / across) * pitchY];
            context.fillStyle = titleColour;
            context.fillText(title, left, top + TITLE_PX / 2);
            for (let row = 0; row < map.rows; row++) {
                const y = top + TITLE_PX + (map.rows - 1 - row) * cellHeight;
                for (let column = 0; column < map.columns; column++) {
                    const cell = map.cellAt(panel, column, row);
                    if (!cell) continue;
                    const x = left + column * cellWidth;
                    context.fillStyle = cell.colour;
                    context.fillRect(x, y, cellWidth - seam, cellHeight - seam);
                    if (cell.marked) marks.rect(x, y, cellWidth - seam, cellHeight - seam);
                }
            }
        });
        context.strokeStyle = themeColour("alert");
        context.lineWidth = 2;
        context.stroke(marks);
    }

    const { canvas } = picture(map.description, paint, (width) => layOut(map, width).height);
    addTooltip(canvas, (x, y) => {
        const { cellWidth, cellHeight, pitchX, pitchY, across } = layOut(map, canvas.clientWidth);
        const panel = Math.floor(y / pitchY) * across + Math.floor(x / pitchX);
        const column = Math.floor((x % pitchX) / cellWidth);
        const row = map.rows - 1 - Math.floor(((y % pitchY) - TITLE_PX) / cellHeight);
        const inside =
            x < across * pitchX &&
            panel < map.titles.length &&
            column < map.columns &&
            row >= 0 &&
            row < map.rows;
        return inside ? map.cellAt(panel, column, row)?.describe() : undefined;
    });
    return canvas;
}
