// A network as a drawing: a tree in rows, and any other in rings.

import { controls, element, fill, note, wideCard } from "podsim/core/dom.js";
import { formatRange } from "podsim/core/format.js";
import { themeColour } from "podsim/core/theme.js";
import { addTooltip, picture } from "podsim/pictures/canvas.js";
import { HeatScale, describeHeat, measureChooser } from "podsim/pictures/heat.js";
import { faultyNodes } from "podsim/run/findings.js";

const ROW_PX = 110;
const RINGS_PX = 520;
const RING_GAP_PX = 34;
const MARGIN_PX = 16;
const LABEL_PX = 70;
const DOT_PX = 3.5;
const REACH_PX = 12;
const FEW_SIDEWAYS = 0.2;
const MANY_LINES = 400;

/** @param {SwitchKind} kind */
function dotsOf({ devices, block }) {
    return Math.ceil(devices / block);
}

/**
 * A few links within a row leave it a tree.
 * @param {SwitchMap} map
 */
function isTree(map) {
    const sideways = map.lines.filter(([from, , to]) => from === to).length;
    return sideways < FEW_SIDEWAYS * map.lines.length;
}

/**
 * @param {SwitchMap} map
 * @param {number} width
 */
function heightOf(map, width) {
    return isTree(map)
        ? ROW_PX * (map.kinds.length - 1) + 2 * MARGIN_PX
        : Math.min(width, RINGS_PX);
}

/**
 * Where each dot lies, by kind. The first kind is the lowest row or the outer ring.
 * @param {SwitchMap} map
 * @param {number} width
 */
function layOut(map, width) {
    const height = heightOf(map, width);
    const inRows = isTree(map);
    return map.kinds.map((kind, level) =>
        Array.from({ length: dotsOf(kind) }, (_, dot) => {
            const along = (dot + 0.5) / dotsOf(kind);
            if (inRows) {
                return [LABEL_PX + along * (width - LABEL_PX), height - MARGIN_PX - level * ROW_PX];
            }
            const radius = Math.max(height / 2 - MARGIN_PX - level * RING_GAP_PX, 0);
            const angle = 2 * Math.PI * along;
            return [width / 2 + radius * Math.sin(angle), height / 2 - radius * Math.cos(angle)];
        }),
    );
}

/**
 * @param {SwitchKind} kind
 * @param {number} dot
 */
function nameOf({ name, devices, block }, dot) {
    return `${name}${formatRange(dot * block, Math.min(devices, (dot + 1) * block) - 1)}`;
}

/**
 * @param {SwitchMap} map
 * @param {HeatScale} scale
 * @param {string[]} marked
 */
function drawing(map, scale, marked) {
    const values = map[scale.measure];
    const coolestFirst = [...map.lines.keys()].sort((a, b) => (values[a] ?? 0) - (values[b] ?? 0));

    /** @type {import("podsim/pictures/canvas.js").Painter} */
    function paint(context, width) {
        const places = layOut(map, width);
        const inRows = isTree(map);
        context.lineWidth = map.lines.length > MANY_LINES ? 0.6 : 1.5;
        for (const line of coolestFirst) {
            const [fromKind, from, toKind, to] = map.lines[line];
            context.strokeStyle = scale.colourOf(values[line] ?? 0);
            context.beginPath();
            const [[x0, y0], [x1, y1]] = [places[fromKind][from], places[toKind][to]];
            const sag = inRows && fromKind === toKind ? 2 * MARGIN_PX - DOT_PX : 0;
            context.moveTo(x0, y0);
            context.quadraticCurveTo((x0 + x1) / 2, (y0 + y1) / 2 + sag, x1, y1);
            context.stroke();
        }
        const [plain, alert] = [themeColour("muted"), themeColour("alert")];
        map.kinds.forEach(({ name, block }, kind) => {
            const marks = marked
                .filter((device) => device.replace(/\d+$/, "") === name)
                .map((device) => Math.floor(Number(device.slice(name.length)) / block));
            context.fillStyle = plain;
            if (inRows) context.fillText(name, 0, places[kind][0][1]);
            places[kind].forEach(([x, y], dot) => {
                context.fillStyle = marks.includes(dot) ? alert : plain;
                context.beginPath();
                context.arc(x, y, DOT_PX * (marks.includes(dot) ? 2 : 1), 0, 2 * Math.PI);
                context.fill();
            });
        });
    }

    const { canvas } = picture("The switches and their links", paint, (width) =>
        heightOf(map, width),
    );
    addTooltip(canvas, (x, y) => {
        const places = layOut(map, canvas.clientWidth);
        /** @type {(kind: number, dot: number) => number} */
        const distance = (kind, dot) =>
            Math.hypot(places[kind][dot][0] - x, places[kind][dot][1] - y);
        /** @param {number} line */
        const nearness = (line) => {
            const [fromKind, from, toKind, to] = map.lines[line];
            return Math.min(distance(fromKind, from), distance(toKind, to));
        };
        const hottest = coolestFirst.reduce((a, b) => (nearness(b) <= nearness(a) ? b : a));
        if (nearness(hottest) > REACH_PX) return undefined;
        const [fromKind, from, toKind, to] = map.lines[hottest];
        const ends = `${nameOf(map.kinds[fromKind], from)} to ${nameOf(map.kinds[toKind], to)}`;
        return `${ends}\n${describeHeat(map, hottest)}`;
    });
    return canvas;
}

/** @param {RunDetail} run */
export function switchesCard(run) {
    const map = run.switch_map;
    if (!map) return undefined;
    const holder = element("div");
    const legend = element("span");

    /** @type {(measure: Measure) => void} */
    const show = (measure) => {
        const scale = new HeatScale([map], measure);
        fill(holder, drawing(map, scale, faultyNodes(run)));
        fill(legend, scale.legend());
    };
    show("utilization");
    const dots = map.kinds.map(({ name, block }) =>
        block > 1 ? `${name} (${block} a dot)` : name,
    );
    return wideCard(
        "Switches and links",
        controls(measureChooser([map], show), legend),
        holder,
        note(
            `From the ${isTree(map) ? "bottom up" : "outside in"}: ${dots.join(", ")}. `,
            "A line shows the busiest link between two dots. Point at a dot for its busiest line.",
        ),
    );
}
