// A canvas that fills its box, stays sharp, and says what is under the pointer.

import { element, pagePart } from "podsim/core/dom.js";

const TOOLTIP_GAP_PX = 14;
const FONT_PX = 12;
const DENSITY_CHANGED = "densitychanged";

/** @typedef {(context: CanvasRenderingContext2D, width: number, height: number) => void} Painter */

/**
 * @param {string} description for those who can't see it
 * @param {Painter} paint called with a blank canvas, at most once a frame
 * @param {(width: number) => number} heightFor
 */
export function picture(description, paint, heightFor) {
    const canvas = element("canvas", { class: "picture", role: "img", "aria-label": description });
    let pending = false;

    function paintNow() {
        pending = false;
        const width = canvas.clientWidth;
        const context = canvas.getContext("2d");
        if (width === 0 || !context) return;
        const height = Math.ceil(heightFor(width));
        canvas.style.height = `${height}px`;
        canvas.width = Math.round(width * devicePixelRatio);
        canvas.height = Math.round(height * devicePixelRatio);
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = `${FONT_PX}px ${getComputedStyle(canvas).fontFamily}`;
        context.textBaseline = "middle";
        paint(context, width, height);
        canvas.dataset.drawn = "true";
    }

    function redraw() {
        if (!pending) requestAnimationFrame(paintNow);
        pending = true;
    }

    new ResizeObserver(redraw).observe(canvas);
    canvas.addEventListener(DENSITY_CHANGED, redraw);
    redraw(); // in the first frame, which the observer would miss
    return { canvas, redraw };
}

/** A window keeps its size when it moves to a screen of another density. */
export function followDensity() {
    function onChange() {
        for (const canvas of document.querySelectorAll("canvas"))
            canvas.dispatchEvent(new Event(DENSITY_CHANGED));
        for (const chart of Object.values(Chart.instances)) chart.resize();
        followDensity();
    }
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", onChange, {
        once: true,
    });
}

export function hideTooltip() {
    pagePart("#tooltip").hidden = true;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {(x: number, y: number) => string | undefined} textAt
 */
export function addTooltip(canvas, textAt) {
    const tooltip = pagePart("#tooltip");

    /** @param {MouseEvent} event */
    function show(event) {
        const text = event.buttons ? undefined : textAt(event.offsetX, event.offsetY);
        tooltip.hidden = !text;
        if (!text) return;
        tooltip.textContent = text;
        const rightmost = innerWidth - tooltip.offsetWidth - TOOLTIP_GAP_PX;
        tooltip.style.left = `${Math.max(0, Math.min(event.clientX + TOOLTIP_GAP_PX, rightmost))}px`;
        tooltip.style.top = `${event.clientY + TOOLTIP_GAP_PX}px`;
    }
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("pointermove", show);
    canvas.addEventListener("click", show); // a finger cannot hover
    addEventListener("scroll", hideTooltip);
}
