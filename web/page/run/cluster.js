// A switched network, tier by tier and node by node.

import { controls, element, fill, note, wideCard } from "podsim/core/dom.js";
import { counted, formatRange } from "podsim/core/format.js";
import { HeatScale, describeHeat, measureChooser } from "podsim/pictures/heat.js";
import { fullWidthPx, heatMap } from "podsim/pictures/heat_map.js";
import { faultyNodes } from "podsim/run/findings.js";
import { tierName } from "podsim/run/links.js";

const MAX_ROWS = 16;
const NODES_PER_PANEL = 16;
const MOST_SMALL_PANELS = 16; // more would be all titles, so they are made wide
const NODES_PER_WIDE_PANEL = 64;
const TIER_HEIGHT_PX = 110;
const ROW_HEIGHT_PX = 22;

/**
 * The nodes of a cluster, or the slices of a pod.
 * @typedef {{count: number, noun: string}} Nodes
 */

/**
 * @param {RunDetail} run
 * @returns {Nodes}
 */
function nodesOf({ chips, notes, torus }) {
    const network = notes.dimensions?.find(({ kind }) => kind === "network");
    return {
        count: network ? Math.ceil(chips / network.stride) : 1,
        noun: torus ? "slice" : "node",
    };
}

/**
 * Where a tier's devices divide evenly among the nodes, a node is a column, or a panel if it has
 * too many for that. Other devices go in one row.
 * @param {TierMap} map
 * @param {Nodes} nodes
 */
function arrange(map, nodes) {
    const cells = map.utilization.length;
    const perNode = cells / nodes.count;
    const byNode =
        nodes.count > 1 &&
        Number.isInteger(perNode) &&
        !["leaf", "spine", "router"].includes(map.device);
    if (byNode && perNode > MAX_ROWS) {
        const rows = [8, 6, 4, 2, 1].find((divisor) => perNode % divisor === 0) ?? 1;
        return { rows, columns: perNode / rows, unit: nodes.noun, perUnit: perNode };
    }
    const rows = byNode ? perNode : 1;
    const isLarge = cells / rows > MOST_SMALL_PANELS * NODES_PER_PANEL;
    const columns = Math.min(cells / rows, isLarge ? NODES_PER_WIDE_PANEL : NODES_PER_PANEL);
    return {
        rows,
        columns,
        unit: byNode ? nodes.noun : map.device,
        perUnit: byNode ? perNode : 1 / map.block,
    };
}

/**
 * @param {TierMap} map
 * @param {Nodes} nodes
 * @param {HeatScale} scale
 * @param {string[]} marked
 * @returns {import("podsim/pictures/heat_map.js").HeatMap}
 */
function heatMapOf(map, nodes, scale, marked) {
    const { rows, columns, unit, perUnit } = arrange(map, nodes);
    const cells = map.utilization.length;
    const perPanel = rows * columns;
    const marks = new Set(
        marked
            .filter((name) => name.replace(/\d+$/, "") === map.device)
            .map((name) => Math.floor(Number(name.slice(map.device.length)) / map.block)),
    );
    /** @param {number} panel */
    const titleOf = (panel) => {
        const [first, end] = [panel * perPanel, Math.min(cells, (panel + 1) * perPanel)];
        return `${unit} ${formatRange(first / perUnit, end / perUnit - 1)}`;
    };
    return {
        description: `The load on ${tierName(map)} links`,
        titles: Array.from({ length: Math.ceil(cells / perPanel) }, (_, panel) => titleOf(panel)),
        wishedHeight: Math.min(
            TIER_HEIGHT_PX,
            ROW_HEIGHT_PX * Math.max(rows, cells / NODES_PER_PANEL),
        ),
        columns,
        rows,
        cellAt(panel, column, row) {
            const cell = panel * perPanel + column * rows + rows - 1 - row;
            const value = map[scale.measure][cell];
            if (value === null || value === undefined) return undefined;
            const devices = formatRange(
                cell * map.block,
                Math.min(map.devices, (cell + 1) * map.block) - 1,
            );
            return {
                colour: scale.colourOf(value),
                marked: marks.has(cell),
                describe: () => `${map.device}${devices}\n${describeHeat(map, cell)}`,
            };
        },
    };
}

/**
 * As wide as its map, so that the tiers of a small system stand side by side.
 * @param {TierMap} map
 * @param {import("podsim/pictures/heat_map.js").HeatMap} drawn
 */
function tierFigure(map, drawn) {
    const square =
        map.block > 1
            ? `aggregated, ${counted(map.block, map.device)} a square`
            : `a square per ${map.device}`;
    const title = element("h3", {}, tierName(map), element("small", {}, square));
    const figure = element("div", {}, title, heatMap(drawn));
    figure.style.width = `${fullWidthPx(drawn)}px`;
    return figure;
}

/** @param {RunDetail} run */
export function clusterCard(run) {
    const maps = run.tier_maps;
    if (maps.length === 0) return undefined;
    const marked = faultyNodes(run);
    const holder = element("div", { class: "tiers" });
    const legend = element("span");

    /** @param {Measure} measure */
    function show(measure) {
        const scale = new HeatScale(maps, measure);
        fill(
            holder,
            ...maps.map((map) => tierFigure(map, heatMapOf(map, nodesOf(run), scale, marked))),
        );
        fill(legend, scale.legend());
    }
    show("utilization");
    return wideCard(
        "Network by node and tier",
        controls(measureChooser(maps, show), legend),
        holder,
        note(
            "A square shows the busiest of a device's links in that tier. ",
            "A node's devices stand together, in a column where they fit.",
            marked.length > 0 && " Outlines mark faults.",
        ),
    );
}
