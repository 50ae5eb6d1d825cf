// Small pieces of a page. Text only ever becomes a text node, so no name can turn into markup.

const PALETTE = ["#2f6fb0", "#e08a1e", "#3a9a5c", "#c0392b", "#8064b5", "#8c613c", "#d066a5",
                 "#6f7b88", "#a5a52a", "#22a3b5", "#14365c", "#e3b505"];

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") {
            node.addEventListener(name, value);
        } else {
            node.setAttribute(name, value);
        }
    }
    for (const child of children.flat(2)) {
        if (child) {
            node.append(child);
        }
    }
    return node;
}

function element(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
    return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const LARGE = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const SMALL = new Intl.NumberFormat("en", {maximumSignificantDigits: 4});

function show(value) {
    if (typeof value !== "number") {
        return String(value ?? "-");
    }
    return (Math.abs(value) >= 1000 ? LARGE : SMALL).format(value);
}

const percent = share => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const shorten = (text, most) => text.length > most ? `${text.slice(0, most - 1)}…` : text;
const note = text => element("p", {class: "note"}, text);
const card = (id, title, ...children) =>
    element("section", {id}, element("h2", {}, title), ...children);
const grid = (...cards) => cards.some(Boolean) && element("div", {class: "grid"}, cards);

function figures(pairs) {
    return element("div", {class: "figures"}, pairs.map(([value, name]) =>
        element("span", {}, element("b", {}, show(value)), ` ${name}`)));
}

function table(headings, rows) {
    const align = value => typeof value === "number" ? {class: "number"} : {};
    return element("div", {class: "scroll"}, element("table", {},
        element("tr", {}, headings.map((text, i) => element("th", align(rows[0]?.[i]), text))),
        rows.map(row => element("tr", {}, row.map(cell => element("td", align(cell), show(cell)))))));
}

// `choose` gets the position of the option.
function menu(label, options, chosen, choose) {
    const select = element("select", {name: label, change: () => choose(select.selectedIndex)},
                           options.map(text => element("option", {}, text)));
    select.selectedIndex = chosen;
    return element("label", {}, `${label} `, select);
}

// A chart or a timeline needs its size, so it is drawn once it is in the page.
const pendingDrawings = [];

function replace(parent, ...children) {
    parent.querySelectorAll("canvas").forEach(canvas => Chart.getChart(canvas)?.destroy());
    parent.replaceChildren();
    fill(parent, {}, children);
    pendingDrawings.splice(0).forEach(draw => draw());
}

function chart(type, data, options, height = 220) {
    const canvas = element("canvas");
    const common = {animation: false, maintainAspectRatio: false,
                    plugins: {legend: {display: data.datasets.length > 1}}};
    pendingDrawings.push(() => new Chart(canvas, {type, data, options: {...common, ...options}}));
    return element("div", {class: "chart", style: `height: ${height}px`}, canvas);
}

const axis = (text, more = {}) => ({title: {display: true, text}, ...more});

function bars(labels, values, colours, scale) {
    return chart("bar", {labels, datasets: [{data: values, backgroundColor: colours}]},
                 {indexAxis: "y", scales: {x: scale, y: {ticks: {autoSkip: false}}}},
                 Math.max(220, 60 + 15 * labels.length));
}
