// Building the page. Strings only ever become text nodes, so no label can turn into markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {...Child} children those that are absent or false are left out
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    fill(made, ...children);
    return made;
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
    parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** @param {string} selector of an element of page.html */
export function pagePart(selector) {
    return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * A titled card that shares its row with another where there is room.
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
    return element("section", { class: "card" }, element("h2", {}, title), ...children);
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function wideCard(title, ...children) {
    const made = card(title, ...children);
    made.classList.add("wide");
    return made;
}

/** @param {...Child} children */
export function cards(...children) {
    return element("div", { class: "cards" }, ...children);
}

/** @param {...Child} children */
export function note(...children) {
    return element("p", { class: "note" }, ...children);
}

/** @param {...Child} children */
export function notice(...children) {
    return element("p", { class: "notice" }, ...children);
}

/** @param {string} text */
export function code(text) {
    return element("code", {}, text);
}

/** @param {...Child} children */
export function problem(...children) {
    return element("p", { class: "problem", role: "alert" }, ...children);
}

/** @param {string} [text] stands above a heading */
export function question(text) {
    return text && element("p", { class: "question" }, text);
}

/**
 * @param {string} title
 * @param {...Child} subtitle
 */
export function heading(title, ...subtitle) {
    return element("header", { class: "title" }, element("h1", {}, title), note(...subtitle));
}

/**
 * @param {string} text
 * @param {() => void} onClick
 */
export function button(text, onClick) {
    const made = element("button", { type: "button" }, text);
    made.addEventListener("click", onClick);
    return made;
}

/**
 * A labelled drop-down list.
 * @template Value
 * @param {string} label
 * @param {[string, Value][]} choices
 * @param {(value: Value) => void} onChange
 * @param {Value} [selected] or else the first
 */
export function chooser(label, choices, onChange, selected) {
    const options = choices.map(([text]) => element("option", {}, text));
    const select = element("select", { "aria-label": label }, ...options);
    select.selectedIndex = Math.max(
        0,
        choices.findIndex(([, value]) => value === selected),
    );
    select.addEventListener("change", () => onChange(choices[select.selectedIndex][1]));
    return element("label", {}, label, select);
}

/** @param {...Child} children */
export function controls(...children) {
    return element("div", { class: "controls" }, ...children);
}

/**
 * @param {string} colour
 * @param {string} text
 */
export function swatch(colour, text) {
    const square = element("i");
    square.style.background = colour;
    return element("span", { class: "swatch" }, square, text);
}
