// Dragging and zooming, by mouse, touch or keyboard.

const ZOOM_STEP = 1.25;
const WHEEL_PX_PER_STEP = 100;
const KEY_STEP_PX = 20;

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {Record<string, number>} */
export const ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

/**
 * @typedef {(dx: number, dy: number, shifted: boolean) => void} OnDrag
 * @typedef {(factor: number, x?: number, y?: number) => boolean} OnZoom false at a limit: the page
 *     then scrolls
 */

/** @param {Map<number, number[]>} pointers one or two */
function gripOf(pointers) {
    const [a, b = a] = pointers.values();
    return {
        x: (a[0] + b[0]) / 2,
        y: (a[1] + b[1]) / 2,
        spread: Math.hypot(a[0] - b[0], a[1] - b[1]),
    };
}

/**
 * One pointer drags. Two drag as with the shift key, and pinch.
 * @param {HTMLCanvasElement} canvas
 * @param {OnDrag} onDrag
 * @param {OnZoom} onZoom
 */
function followPointers(canvas, onDrag, onZoom) {
    /** @type {Map<number, number[]>} */
    const pointers = new Map();
    canvas.addEventListener("pointerdown", (event) => {
        canvas.setPointerCapture(event.pointerId);
        pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    canvas.addEventListener("pointerup", ({ pointerId }) => pointers.delete(pointerId));
    canvas.addEventListener("pointercancel", ({ pointerId }) => pointers.delete(pointerId));
    canvas.addEventListener("pointermove", (event) => {
        if (!pointers.has(event.pointerId)) return;
        const before = gripOf(pointers);
        pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
        const { x, y, spread } = gripOf(pointers);
        onDrag(x - before.x, y - before.y, event.shiftKey || pointers.size > 1);
        if (spread > 0 && before.spread > 0) onZoom(spread / before.spread, x, y);
    });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {OnDrag} onDrag
 * @param {OnZoom} onZoom
 */
export function addGestures(canvas, onDrag, onZoom) {
    canvas.tabIndex = 0;
    canvas.classList.add("draggable");
    followPointers(canvas, onDrag, onZoom);
    canvas.addEventListener(
        "wheel",
        (event) => {
            const factor = ZOOM_STEP ** (-event.deltaY / WHEEL_PX_PER_STEP);
            if (onZoom(factor, event.offsetX, event.offsetY)) event.preventDefault();
        },
        { passive: false },
    );
    canvas.addEventListener("keydown", (event) => {
        const arrow = ARROWS[event.key];
        if (event.ctrlKey || event.metaKey || !(arrow || event.key in ZOOMS)) return;
        event.preventDefault();
        if (arrow) onDrag(arrow[0] * KEY_STEP_PX, arrow[1] * KEY_STEP_PX, event.shiftKey);
        else onZoom(ZOOMS[event.key]);
    });
}
