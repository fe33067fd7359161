// Light and dark, and colours that stay apart for colour-blind readers.

/** The palette of Okabe and Ito (2008), with grey for its black. */
const CATEGORIES = {
    light: ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a7f87", "#bfb218"],
    dark: ["#56b4e9", "#e69f00", "#1fb88a", "#cc79a7", "#2b86c5", "#ea7428", "#a4aab3", "#f0e442"],
};

/** From cold to hot, each stop further from the background in lightness than the last. */
const HEAT_STOPS = {
    light: [
        [214, 222, 231],
        [137, 196, 208],
        [54, 144, 192],
        [52, 76, 164],
        [58, 12, 92],
    ],
    dark: [
        [48, 56, 76],
        [49, 104, 142],
        [38, 160, 140],
        [124, 206, 88],
        [253, 231, 37],
    ],
};

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function currentTheme() {
    return document.documentElement.dataset.theme === "dark" ? "dark" : "light";
}

/**
 * Follow the system's theme, and the button.
 * @param {HTMLElement} toggle
 * @param {() => void} onChange
 */
export function followTheme(toggle, onChange) {
    /** @param {boolean} dark */
    const apply = (dark) => {
        document.documentElement.dataset.theme = dark ? "dark" : "light";
        toggle.textContent = dark ? "Light" : "Dark";
        onChange();
    };
    toggle.addEventListener("click", () => apply(currentTheme() === "light"));
    systemIsDark.addEventListener("change", () => apply(systemIsDark.matches));
    apply(systemIsDark.matches);
    addEventListener("beforeprint", () => document.documentElement.classList.add("paper"));
    addEventListener("afterprint", () => document.documentElement.classList.remove("paper"));
}

/** @param {"text" | "muted" | "line" | "faint" | "alert"} name a colour of style.css */
export function themeColour(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export const CATEGORY_COUNT = CATEGORIES.light.length;

/** @param {number} index */
export function categoryColour(index) {
    return CATEGORIES[currentTheme()][index % CATEGORY_COUNT];
}

/**
 * @param {number} heat from 0 to 1
 * @returns {number[]} red, green and blue
 */
export function heatChannels(heat) {
    const stops = HEAT_STOPS[currentTheme()];
    const position = heat * (stops.length - 1);
    const below = Math.min(Math.floor(position), stops.length - 2);
    return stops[below].map((channel, index) =>
        Math.round(channel + (stops[below + 1][index] - channel) * (position - below)),
    );
}
