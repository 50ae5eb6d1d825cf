// The wiring diagram: components in columns along the flow of instructions and requests.

const BOX = {width: 104, height: 46, column: 130, row: 56, margin: 6};
const FLOW = /^(in|allocate|request|lookup)$/;  // the inputs by which work enters a component

// One link for each pair of wired components.
function linkParts(parts, wires) {
    const byName = new Map(parts.map(part => [part.name, part]));
    const links = new Map();
    for (const wire of wires) {
        const from = byName.get(wire.from), to = byName.get(wire.to);
        if (from && to && from !== to) {
            const key = JSON.stringify([wire.from, wire.to]);
            links.set(key, links.get(key) ?? {from, to, wires: [], back: true});
            links.get(key).wires.push(wire);
        }
    }
    return [...links.values()];
}

// Chooses the links that place components. The rest are drawn only for a chosen component.
function findFlow(links) {
    const reaches = (from, goal, seen = new Set()) => from === goal ||
        (!seen.has(from) && seen.add(from) && from.next.some(to => reaches(to, goal, seen)));
    const tests = [
        link => link.wires.some(wire => FLOW.test(wire.input)),
        link => !link.to.next.length && link.wires.some(wire => wire.input === "complete"),
        link => !link.to.previous.length && link.to.kind !== "source",
    ];
    for (const test of tests) {
        for (const link of links) {
            if (link.back && test(link) && !reaches(link.to, link.from)) {
                link.back = false;
                link.from.next.push(link.to);
                link.to.previous.push(link.from);
            }
        }
    }
}

// Gives the height that the band takes.
function placeBand(parts, top) {
    const depth = part => part.depth ??= 1 + Math.max(-1, ...part.previous.map(depth));
    const columns = [];
    parts.forEach(part => (columns[depth(part)] ??= []).push(part));
    const tallest = columns.reduce((most, column) => Math.max(most, column.length), 0);
    const pull = part => part.previous.reduce((sum, it) => sum + it.y, 0) / part.previous.length || 0;
    columns.forEach((column, i) => {
        column.sort((a, b) => pull(a) - pull(b) || a.asksMemory - b.asksMemory);
        column.forEach((part, j) => {
            part.x = BOX.margin + i * BOX.column;
            part.y = top + (j + (tallest - column.length) / 2) * BOX.row;
        });
    });
    return tallest * BOX.row;
}

// The memory hierarchy has a band of its own, under the pipeline.
function placeParts(parts, links) {
    const requests = links.filter(link => link.wires.some(wire => wire.input === "request"));
    const memory = new Set(requests.map(link => link.to));
    parts.forEach(part => part.asksMemory = requests.some(link => link.from === part));
    let height = BOX.margin + placeBand(parts.filter(part => !memory.has(part)), BOX.margin);
    height += placeBand([...memory], height);
    return {width: Math.max(...parts.map(part => part.x)) + BOX.width + BOX.margin, height};
}

const wireText = wire =>
    `${wire.from}.${wire.output} → ${wire.to}.${wire.input}${wire.latency ? ` +${wire.latency}` : ""}`;

function drawLink(link) {
    const {from, to} = link;
    const rightward = from.x < to.x;
    const x0 = from.x + (rightward ? BOX.width : 0), x1 = to.x + (from.x > to.x ? BOX.width : 0);
    const y0 = from.y + BOX.height * (link.back ? 0.8 : 0.5);
    const y1 = to.y + BOX.height * (link.back ? 0.8 : 0.5);
    const middle = from.x === to.x ? x0 - 20 : (x0 + x1) / 2;
    // A link that skips columns arches, so as not to seem to end at what it passes.
    const arch = Math.abs(from.depth - to.depth) > 1 && Math.abs(y0 - y1) < BOX.height ? -42 : 0;
    const d = `M${x0},${y0} C${middle},${y0 + arch} ${middle},${y1 + arch} ${x1},${y1}`;
    return link.node = shape("path", {class: link.back ? "wire back" : "wire", d},
                             shape("title", {}, link.wires.map(wireText).join("\n")));
}

// A queue shows its fullest pool, and a cache how often it misses.
function loadOf(part, result, pools) {
    const own = pools.filter(pool => pool.owner === part.name);
    const fullness = pool => pool.size ? pool.average / pool.size : 0;
    const pool = own.sort((a, b) => fullness(b) - fullness(a))[0];
    const stalled = Math.min(1, own.reduce((sum, it) => sum + it.stalled, 0) / result.cycles);
    const misses = result.stats[`${part.name}.misses`];
    if (pool) {
        const text = `${pool.average.toFixed(1)} ${pool.size ? `of ${pool.size}` : "in use"}`;
        return {text, share: fullness(pool), stalled};
    }
    const text = misses === undefined ? (part.type === part.name ? "" : part.type)
                                      : `${(1000 * misses / result.instructions).toFixed(1)} MPKI`;
    return {text, share: 0, stalled};
}

function drawPart(part, load, choose) {
    const lines = [["name", shorten(part.name, 20)], ["load", shorten(load.text, 17)],
                   ["stalls", load.stalled >= 0.0005 ? `stalls ${percent(load.stalled)}` : ""]]
        .filter(([, text]) => text);
    return part.node = shape("g",
        {class: load.stalled >= 0.05 ? "part stalling" : "part", tabindex: 0, click: choose,
         keydown: event => event.key === "Enter" && choose(),
         transform: `translate(${part.x},${part.y})`},
        shape("title", {}, `${part.name} (${part.type})`),
        shape("rect", {class: "box", width: BOX.width, height: BOX.height, rx: 5}),
        shape("rect", {class: "occupancy", x: 1, y: 1, rx: 4, height: BOX.height - 2,
                       width: (BOX.width - 2) * Math.min(load.share, 1)}),
        lines.map(([name, text], i) => shape("text",
            {class: name, x: BOX.width / 2, y: 27 + 13.5 * (i - (lines.length - 1) / 2),
             ...(text.length > 13 && {textLength: BOX.width - 8, lengthAdjust: "spacingAndGlyphs"})},
            text)));
}

function partDetails(part, design, result) {
    const prefix = `${part.name}.`;
    const counters = Object.entries(result.stats)
        .filter(([key, value]) => key.startsWith(prefix) && !Array.isArray(value))
        .map(([key, value]) => [key.slice(prefix.length), value]);
    const views = new Set(design.components.filter(it => it.kind === "view").map(it => it.name));
    const wires = design.wires.filter(wire =>
        (wire.from === part.name && !views.has(wire.to)) || wire.to === part.name);
    return [element("h3", {}, `${part.name} (${part.type})`),
            grid(table(["Parameter", "Value"], Object.entries(part.parameters)),
                 table(["Counter", "Value"], counters),
                 table(["Wire"], wires.map(wire => [wireText(wire)])))];
}

function wiringCard(design, result, core, pools) {
    const wired = new Set(design.wires.flatMap(wire => [wire.from, wire.to]));
    const parts = design.components
        .filter(part => part.kind !== "view" && wired.has(part.name))
        .filter(part => part.core === core || !part.core)
        .map(part => ({...part, next: [], previous: []}));
    if (!parts.length) {
        return null;
    }
    const links = linkParts(parts, design.wires);
    findFlow(links);
    const {width, height} = placeParts(parts, links);
    const details = element("div", {id: "details"});
    const choose = part => () => {
        parts.forEach(it => it.node.classList.toggle("chosen", it === part));
        links.forEach(it => it.node.classList.toggle("chosen", it.from === part || it.to === part));
        replace(details, partDetails(part, design, result));
    };
    const arrow = shape("marker", {id: "arrow", markerUnits: "userSpaceOnUse", markerWidth: 7,
                                   markerHeight: 6, refX: 7, refY: 3, orient: "auto"},
                        shape("path", {d: "M0,0 L7,3 L0,6", fill: "#7a8794"}));
    const picture = shape("svg",
        {viewBox: `0 0 ${width} ${height}`,
         style: `max-width: ${width}px; min-width: ${0.7 * width}px`},
        arrow, links.map(drawLink),
        parts.map(part => drawPart(part, loadOf(part, result, pools), choose(part))));
    return card("wiring", "Wiring", element("div", {style: "overflow-x: auto"}, picture),
        note("Shading is mean occupancy; stalls are the share of cycles in which a full component " +
             "held up dispatch. Click one for its counters and its other wires."), details);
}
