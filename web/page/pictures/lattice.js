// The geometry of one slice of a torus: its cells and the cables between them.

import { formatRange } from "podsim/core/format.js";

export const SPACE_AXES = [0, 1, 2];
export const SLICE_AXIS = 3;

/** How far a cable that wraps round reaches out at each end. */
export const STUB_CELLS = 0.4;

/**
 * The cable from the cell `at` to the next one along `axis`.
 * @typedef {{at: number[], axis: number, index: number}} Cable
 */

/**
 * @param {number[]} at
 * @param {number} axis
 * @param {number} coordinate
 */
export function movedTo(at, axis, coordinate) {
    return at.map((value, each) => (each === axis ? coordinate : value));
}

export class Lattice {
    /**
     * @param {Torus} torus
     * @param {number} slice a cell of the slice axis
     */
    constructor(torus, slice) {
        this.torus = torus;
        this.slice = slice;
        this.shape = torus.axes.map(({ size, block }) => Math.ceil(size / block));
        /** The axes that have links. */
        this.axes = SPACE_AXES.filter((axis) => torus.axes[axis].size > 1);
    }

    /**
     * Where the torus keeps the values of a cable.
     * @param {number[]} at
     * @param {number} axis
     */
    indexOf([x, y, z], axis) {
        const [width, depth, height] = this.shape;
        return SPACE_AXES.length * (x + width * (y + depth * (z + height * this.slice))) + axis;
    }

    cells() {
        const [width, depth, height] = this.shape;
        return Array.from({ length: width * depth * height }, (_, cell) => [
            cell % width,
            Math.floor(cell / width) % depth,
            Math.floor(cell / (width * depth)),
        ]);
    }

    /** @returns {Cable[]} */
    cables() {
        return this.cells()
            .flatMap((at) => this.axes.map((axis) => ({ at, axis, index: this.indexOf(at, axis) })))
            .filter(({ index }) => this.torus.utilization[index] !== null);
    }

    /**
     * The next cell along an axis, or the one before, round the ends and any twist.
     * @param {number[]} at
     * @param {number} axis
     * @param {1 | -1} step
     */
    neighbour(at, axis, step) {
        const { axes } = this.torus;
        const wrapsRound = at[axis] === (step > 0 ? this.shape[axis] - 1 : 0);
        return at.map((cell, each) => {
            const twist = wrapsRound ? Math.round(axes[axis].twist[each] / axes[each].block) : 0;
            return (
                (cell + this.shape[each] + step * (each === axis ? 1 : twist)) % this.shape[each]
            );
        });
    }

    /**
     * Where the torus keeps the cable that leaves a cell along an axis and the one that enters it,
     * if there are such.
     * @param {number[]} at
     * @param {number} axis
     */
    cablesAt(at, axis) {
        const isEntered = at[axis] > 0 || this.torus.axes[axis].wraps;
        return (isEntered ? [at, this.neighbour(at, axis, -1)] : [at])
            .map((cell) => this.indexOf(cell, axis))
            .filter((index) => this.torus.utilization[index] !== null);
    }

    /**
     * The cell that holds a chip, if it is in this slice.
     * @param {string} name such as "chip12"
     */
    cellOfChip(name) {
        const match = /^chip(\d+)$/.exec(name);
        if (!match) return undefined;
        let rest = Number(match[1]);
        const at = this.torus.axes.map(({ size, block }) => {
            const coordinate = rest % size;
            rest = Math.floor(rest / size);
            return Math.floor(coordinate / block);
        });
        return at[SLICE_AXIS] === this.slice ? at.slice(0, SLICE_AXIS) : undefined;
    }

    /**
     * "z 3", or "z 4–7" where cells are blocks.
     * @param {number} axis
     * @param {number} cell
     */
    describeRange(axis, cell) {
        const { name, size, block } = this.torus.axes[axis];
        return `${name} ${formatRange(cell * block, Math.min(size, (cell + 1) * block) - 1)}`;
    }

    /**
     * "chip21-chip22", as --fault names it; nothing for a block.
     * @param {Cable} cable
     */
    nameOf({ at, axis }) {
        const { axes } = this.torus;
        if (axes.some(({ block }) => block > 1)) return undefined;
        return [at, this.neighbour(at, axis, 1)]
            .map((end) => `chip${this.indexOf(end, 0) / SPACE_AXES.length}`)
            .join("-");
    }

    /** @param {number[]} at */
    describeCell(at) {
        const { axes } = this.torus;
        const place = this.axes.map((axis) => this.describeRange(axis, at[axis])).join(", ");
        if (axes.some(({ block }) => block > 1)) return place;
        return `chip${this.indexOf(at, 0) / SPACE_AXES.length} (${place})`;
    }
}
