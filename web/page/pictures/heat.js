// Colouring links by how busy they were, or by how long traffic waited for them.

import { chooser, element } from "podsim/core/dom.js";
import { format } from "podsim/core/format.js";
import { heatChannels } from "podsim/core/theme.js";

export const HEAT_LEVELS = 32;

/** Coarse, so that a link that is nearly idle never looks hot. */
const FULL_SCALES = [0.25, 0.5, 1];

/** @type {Record<Measure, {label: string, unit: Unit}>} */
const MEASURES = {
    utilization: { label: "Utilisation", unit: "fraction" },
    wait_s: { label: "Waiting", unit: "seconds" },
};

/** One scale, from nothing to the largest value of all the maps that share it. */
export class HeatScale {
    /**
     * @param {Heat[]} maps
     * @param {Measure} measure
     */
    constructor(maps, measure) {
        this.measure = measure;
        /** @type {number} */
        this.top = 0;
        for (const map of maps) {
            for (const value of map[measure]) this.top = Math.max(this.top, value ?? 0);
        }
        if (measure === "utilization") this.top = FULL_SCALES.find((top) => top >= this.top) ?? 1;
        this.colours = Array.from(
            { length: HEAT_LEVELS },
            (_, level) => `rgb(${heatChannels(level / (HEAT_LEVELS - 1))})`,
        );
    }

    /** @param {number} value */
    levelOf(value) {
        return this.top > 0 ? Math.round((value / this.top) * (HEAT_LEVELS - 1)) : 0;
    }

    /** @param {number} value */
    colourOf(value) {
        return this.colours[this.levelOf(value)];
    }

    legend() {
        const { label, unit } = MEASURES[this.measure];
        const ramp = element("i");
        ramp.style.background = `linear-gradient(to right, ${this.colours})`;
        return element("span", { class: "ramp" }, `${label}: 0`, ramp, format(this.top, unit));
    }
}

/**
 * A flow run has no waits to colour by.
 * @param {Heat[]} maps
 * @param {(measure: Measure) => void} onChange
 */
export function measureChooser(maps, onChange) {
    const measures = /** @type {Measure[]} */ (Object.keys(MEASURES)).filter((key) =>
        maps.some((map) => map[key].some((value) => value !== null)),
    );
    return chooser(
        "Colour by",
        measures.map((key) => [MEASURES[key].label, key]),
        onChange,
    );
}

/**
 * @param {Heat} map
 * @param {number} index
 */
export function describeHeat(map, index) {
    const busy = `${format(map.utilization[index], "fraction")} busy`;
    const wait_s = map.wait_s[index];
    return wait_s === null ? busy : `${busy}, ${format(wait_s, "seconds")} of waiting`;
}
