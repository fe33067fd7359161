// The cards of a torus: the whole of it to turn, and its planes laid flat.

import { card, chooser, controls, element, fill, note, notice } from "podsim/core/dom.js";
import { counted } from "podsim/core/format.js";
import { HeatScale, describeHeat, measureChooser } from "podsim/pictures/heat.js";
import { heatMap } from "podsim/pictures/heat_map.js";
import { Lattice, SLICE_AXIS, SPACE_AXES } from "podsim/pictures/lattice.js";
import { torusPicture } from "podsim/pictures/torus.js";
import { zoomButtons } from "podsim/pictures/zoom_buttons.js";
import { faultyNodes } from "podsim/run/findings.js";

/** @typedef {import("podsim/pictures/torus.js").Scene} Scene */

const PLANES_HEIGHT_PX = [200, 400, 520]; // by the number of axes

/**
 * @param {Scene} scene
 * @param {number} normal the axis that the planes are stacked along
 * @param {number[]} linkAxes a cell shows the largest of its cables along these
 */
function planes({ lattice, scale, marked }, normal, linkAxes) {
    const { torus, shape } = lattice;
    const [across, up] = SPACE_AXES.filter((axis) => axis !== normal);
    const marks = new Set(marked.map((name) => String(lattice.cellOfChip(name))));
    return heatMap({
        description: "The planes of the torus, with chips coloured by the load on their links",
        titles: Array.from({ length: shape[normal] }, (_, cell) =>
            torus.axes[normal].size > 1 ? lattice.describeRange(normal, cell) : "",
        ),
        wishedHeight: PLANES_HEIGHT_PX[lattice.axes.length - 1],
        columns: shape[across],
        rows: shape[up],
        cellAt(panel, column, row) {
            const at = [0, 0, 0];
            [at[normal], at[across], at[up]] = [panel, column, row];
            /** @param {number} index */
            const valueOf = (index) => torus[scale.measure][index] ?? 0;
            const hottest = linkAxes.flatMap((axis) =>
                lattice
                    .cablesAt(at, axis)
                    .sort((a, b) => valueOf(b) - valueOf(a))
                    .slice(0, 1)
                    .map((index) => ({ axis, index })),
            );
            const lines = () =>
                hottest.map(
                    ({ axis, index }) =>
                        `along ${torus.axes[axis].name}: ${describeHeat(torus, index)}`,
                );
            return {
                colour: scale.colourOf(Math.max(0, ...hottest.map(({ index }) => valueOf(index)))),
                marked: marks.has(String(at)),
                describe: () => [lattice.describeCell(at), ...lines()].join("\n"),
            };
        },
    });
}

/** @param {Scene} scene */
function planesCard(scene) {
    const { axes } = scene.lattice.torus;
    const holder = element("div");
    const legend = element("span");
    let [normal, linkAxes] = [2, scene.lattice.axes];

    function update() {
        fill(holder, planes(scene, normal, linkAxes));
        fill(legend, scene.scale.legend());
    }

    /** @type {[string, number][]} */
    const cuts = [2, 1, 0].map((cut) => [
        SPACE_AXES.filter((axis) => axis !== cut)
            .map((axis) => axes[axis].name)
            .join("–"),
        cut,
    ]);
    /** @type {[string, number[]][]} */
    const directions = scene.lattice.axes.map((axis) => [`along ${axes[axis].name}`, [axis]]);
    const made = card(
        "Planes",
        controls(
            scene.lattice.axes.length > 2 &&
                chooser("Cut", cuts, (cut) => {
                    normal = cut;
                    update();
                }),
            chooser("Links", [["any axis", linkAxes], ...directions], (chosen) => {
                linkAxes = chosen;
                update();
            }),
        ),
        holder,
        controls(legend),
        note(
            "A square is a chip, coloured by its busiest cable. " +
                "The plane's first axis runs right and its second up.",
        ),
    );
    return { card: made, update };
}

/** @param {(floor: number) => void} onChange */
function floorSlider(onChange) {
    const slider = element("input", {
        type: "range",
        min: "0",
        max: "1",
        step: "0.01",
        value: "0",
    });
    slider.addEventListener("input", () => onChange(slider.valueAsNumber));
    return element("label", {}, "Hide cooler", slider);
}

/**
 * @param {Torus} torus
 * @param {number} chips
 */
function aggregationNote({ axes }, chips) {
    const space = axes.slice(0, SLICE_AXIS).filter(({ size }) => size > 1);
    const slices = axes[SLICE_AXIS].block;
    return (
        axes.some(({ block }) => block > 1) &&
        notice(
            `Aggregated: the ${counted(chips, "chip")} are drawn in blocks of ` +
                `${space.map(({ block }) => block).join("×")}${slices > 1 ? ` over ${slices} ${axes[SLICE_AXIS].name}s` : ""}, ` +
                "each with the largest value in it.",
        )
    );
}

/**
 * @param {Torus} torus
 * @param {string[]} marked
 */
function guide({ axes }, marked) {
    const twist = axes.some((axis) => axis.twist.some(Boolean)) ? ", with a twist" : "";
    return note(
        "Drag to turn, and scroll or pinch to zoom. Shift or a second finger moves it. ",
        "A cable shows its busier direction.",
        axes.some(({ wraps }) => wraps) && ` Stubs wrap round to the far side${twist}.`,
        marked.length > 0 && " Rings mark faults.",
    );
}

/**
 * The slice with the first fault, or else the first.
 * @param {Torus} torus
 * @param {string[]} marked
 */
function firstSlice(torus, marked) {
    const count = new Lattice(torus, 0).shape[SLICE_AXIS];
    const slices = Array.from({ length: count }, (_, slice) => new Lattice(torus, slice));
    return (
        marked.map((name) => slices.find((slice) => slice.cellOfChip(name))).find(Boolean) ??
        slices[0]
    );
}

/** @param {RunDetail} run */
export function torusCards(run) {
    const { torus } = run;
    if (!torus) return [];
    const scene = {
        lattice: firstSlice(torus, faultyNodes(run)),
        scale: new HeatScale([torus], "utilization"),
        floor: 0,
        marked: faultyNodes(run),
    };
    const view = torusPicture(scene);
    const flat = planesCard(scene);
    const legend = element("span");

    /** @param {Partial<Scene>} changes */
    function change(changes) {
        Object.assign(scene, changes);
        view.update();
        flat.update();
        fill(legend, scene.scale.legend());
    }
    change({});

    /** @type {[string, number][]} */
    const slices = Array.from({ length: scene.lattice.shape[SLICE_AXIS] }, (_, slice) => [
        scene.lattice.describeRange(SLICE_AXIS, slice),
        slice,
    ]);
    const whole = card(
        torus.axes.some(({ wraps }) => wraps) ? "Torus" : "Mesh",
        controls(
            measureChooser([torus], (measure) =>
                change({ scale: new HeatScale([torus], measure) }),
            ),
            slices.length > 1 &&
                chooser(
                    "Show",
                    slices,
                    (slice) => change({ lattice: new Lattice(torus, slice) }),
                    scene.lattice.slice,
                ),
            floorSlider((floor) => change({ floor })),
        ),
        aggregationNote(torus, run.chips),
        view.canvas,
        controls(legend, zoomButtons(view)),
        guide(torus, scene.marked),
    );
    return [whole, flat.card];
}
