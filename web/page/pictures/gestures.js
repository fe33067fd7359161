// Dragging and zooming, by mouse, touch or keyboard.

const ZOOM_STEP = 1.25;
const WHEEL_PX_PER_STEP = 100;
const KEY_STEP_PX = 20;

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {Record<string, number>} */
export const ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

/**
 * @param {HTMLCanvasElement} canvas
 * @param {(dx: number, dy: number, shifted: boolean) => void} onDrag
 * @param {(factor: number, x: number) => boolean} onZoom false at a limit: the page then scrolls
 */
export function addGestures(canvas, onDrag, onZoom) {
    let last = [0, 0];
    canvas.tabIndex = 0;
    canvas.classList.add("draggable");
    canvas.addEventListener("pointerdown", (event) => {
        canvas.setPointerCapture(event.pointerId);
        last = [event.clientX, event.clientY];
    });
    canvas.addEventListener("pointermove", (event) => {
        if (!canvas.hasPointerCapture(event.pointerId)) return;
        onDrag(event.clientX - last[0], event.clientY - last[1], event.shiftKey);
        last = [event.clientX, event.clientY];
    });
    canvas.addEventListener(
        "wheel",
        (event) => {
            if (onZoom(ZOOM_STEP ** (-event.deltaY / WHEEL_PX_PER_STEP), event.offsetX))
                event.preventDefault();
        },
        { passive: false },
    );
    canvas.addEventListener("keydown", (event) => {
        const arrow = ARROWS[event.key];
        if (event.ctrlKey || event.metaKey || !(arrow || event.key in ZOOMS)) return;
        event.preventDefault();
        if (arrow) onDrag(arrow[0] * KEY_STEP_PX, arrow[1] * KEY_STEP_PX, event.shiftKey);
        else onZoom(ZOOMS[event.key], canvas.clientWidth / 2);
    });
}
