// Where the eye is, and where it sees each cell of a lattice.

import { clamp } from "podsim/core/arithmetic.js";
import { SPACE_AXES, STUB_CELLS, movedTo } from "podsim/pictures/lattice.js";

/** @typedef {(point: number[]) => number[]} Projection to x and y in pixels, and nearness, 0 to 1 */

const FIRST_YAW_RADIANS = 0.55;
const FIRST_PITCH_RADIANS = 0.38;
const RADIANS_PER_PX = 0.008;
const EYE_DISTANCE_RADII = 4;
const RADIUS_SHARE = 0.48; // of the picture's shorter side, before zooming
const ZOOM_RANGE = [0.8, 20];

export class Camera {
    /**
     * A plane is seen face on, since its fading with depth would pass for a lighter load.
     * @param {number[]} shape
     */
    constructor([across, deep, high]) {
        const isFlat = Math.min(across, deep, high) === 1;
        this.yaw = isFlat ? 0 : FIRST_YAW_RADIANS;
        this.pitch = isFlat ? 0 : FIRST_PITCH_RADIANS;
        if (high === 1) this.pitch = Math.PI / 2;
        else if (across === 1) this.yaw = -Math.PI / 2;
        this.zoom = 1;
        this.pan = [0, 0];
    }

    /**
     * @param {number} dx in pixels
     * @param {number} dy
     */
    turn(dx, dy) {
        this.yaw += dx * RADIANS_PER_PX;
        this.pitch = clamp(this.pitch + dy * RADIANS_PER_PX, -Math.PI / 2, Math.PI / 2);
    }

    /**
     * @param {number} dx in pixels
     * @param {number} dy
     */
    move(dx, dy) {
        this.pan = [this.pan[0] + dx, this.pan[1] + dy];
    }

    /**
     * False at a limit.
     * @param {number} factor
     * @param {number[]} anchor the pixel that stays where it is, from the picture's middle
     */
    zoomBy(factor, anchor) {
        const before = this.zoom;
        this.zoom = clamp(before * factor, ZOOM_RANGE[0], ZOOM_RANGE[1]);
        this.pan = anchor.map((at, axis) => at + ((this.pan[axis] - at) * this.zoom) / before);
        return this.zoom !== before;
    }

    /** A function from offsets in cells to offsets right, up and towards the eye. */
    rotation() {
        const [cosYaw, sinYaw] = [Math.cos(this.yaw), Math.sin(this.yaw)];
        const [cosPitch, sinPitch] = [Math.cos(this.pitch), Math.sin(this.pitch)];
        return (/** @type {number} */ x, /** @type {number} */ y, /** @type {number} */ z) => {
            const away = x * sinYaw + y * cosYaw;
            return [
                x * cosYaw - y * sinYaw,
                z * cosPitch + away * sinPitch,
                z * sinPitch - away * cosPitch,
            ];
        };
    }

    /**
     * @param {number[]} shape
     * @param {number} width
     * @param {number} height
     */
    view(shape, width, height) {
        const centre = SPACE_AXES.map((axis) => (shape[axis] - 1) / 2);
        const radius = Math.hypot(...centre) + STUB_CELLS;
        const isLine = shape[1] * shape[2] === 1;
        const cellPx =
            (this.zoom * RADIUS_SHARE * (isLine ? width : Math.min(width, height))) / radius;
        const rotate = this.rotation();
        const nearest = SPACE_AXES.reduce((sum, axis) => {
            const [x, y, z] = movedTo([0, 0, 0], axis, centre[axis]);
            return sum + Math.abs(rotate(x, y, z)[2]);
        }, 0);
        /** @type {Projection} */
        const project = (point) => {
            const turned = rotate(point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]);
            const size = cellPx / (1 - turned[2] / (EYE_DISTANCE_RADII * radius));
            turned[0] = width / 2 + this.pan[0] + turned[0] * size;
            turned[1] = height / 2 + this.pan[1] - turned[1] * size;
            turned[2] = 1 - (nearest - turned[2]) / (2 * Math.max(nearest, 1));
            return turned;
        };
        return { project, cellPx };
    }
}
