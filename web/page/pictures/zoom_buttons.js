// Zooming for those without a wheel.

import { button, element } from "podsim/core/dom.js";
import { ZOOMS } from "podsim/pictures/gestures.js";

/** @param {{zoomBy: (factor: number) => void, reset: () => void}} view */
export function zoomButtons(view) {
    return element(
        "span",
        { class: "buttons" },
        button("Zoom in", () => view.zoomBy(ZOOMS["+"])),
        button("Zoom out", () => view.zoomBy(ZOOMS["-"])),
        button("Reset", view.reset),
    );
}
