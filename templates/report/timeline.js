// The pipeline timeline. It draws only the rows in sight, so their number does not matter.

// The columns of an instruction in the pipeline view's JSON.
const [SEQ, CODE, FETCHED, DISPATCHED, READY, ISSUED, COMPLETED, ENDED, FLUSHED, PRODUCERS, WAITS] =
    Array(11).keys();

const STAGES = [
    {column: FETCHED, name: "front end", event: "fetched", colour: "#b9d3ec"},
    {column: DISPATCHED, name: "waiting for operands", event: "dispatched", colour: "#f3cd8b"},
    {column: READY, name: "ready", event: "ready", colour: "#e2857a"},
    {column: ISSUED, name: "executing", event: "issued", colour: "#3a9a5c"},
    {column: COMPLETED, name: "waiting to retire", event: "completed", colour: "#d3d8de"},
];
const RULER = 20;

// An instruction still in flight when the run stopped lacks its later cycles.
const startOf = row => row.slice(FETCHED, FLUSHED).find(cycle => cycle !== null) ?? 0;
const endOf = row => Math.max(...row.slice(FETCHED, FLUSHED));

class Timeline {
    constructor(view) {
        this.view = view;
        this.rows = view.instructions;
        this.top = 0;                       // the first row in sight, with its fraction
        this.left = startOf(this.rows[0]);  // likewise the first cycle
        this.rowHeight = 16;
        this.chosen = null;
        this.allArrows = true;
        this.why = element("div", {id: "why"}, note("Click an instruction to see why it waited."));
        this.canvas = element("canvas", {
            tabindex: 0,
            pointerdown: event => this.grab(event),
            pointermove: event => this.drag(event),
            pointerup: event => this.release(event),
            keydown: event => this.press(event),
        });
        this.canvas.addEventListener("wheel", event => this.wheel(event), {passive: false});
        this.canvas.timeline = this;
        pendingDrawings.push(() => this.open());
    }

    // Cycles get the width at which a typical screenful of instructions fits.
    open() {
        this.measure();
        const screenful = Math.ceil(this.height / this.rowHeight), spans = [];
        for (let i = 0; i < this.rows.length; i += Math.max(screenful, this.rows.length >> 7)) {
            const shown = this.rows.slice(i, i + screenful);
            spans.push(Math.max(...shown.map(endOf)) - startOf(shown[0]) + 2);
        }
        const cycles = spans.sort((a, b) => a - b)[Math.floor(0.7 * spans.length)];
        this.aspect = Math.min(1.25, Math.max(0.1, (this.width - this.gutter) / cycles / this.rowHeight));
        this.draw();
        new ResizeObserver(() => { this.measure(); this.draw(); }).observe(this.canvas);
    }

    measure() {
        this.width = this.canvas.clientWidth;
        this.height = this.canvas.clientHeight;
        this.gutter = Math.min(360, this.width / 3);
        this.canvas.width = this.width * devicePixelRatio;
        this.canvas.height = this.height * devicePixelRatio;
        this.pen = this.canvas.getContext("2d");
        this.pen.scale(devicePixelRatio, devicePixelRatio);
        this.pen.font = "11px ui-monospace, monospace";
        this.pen.textBaseline = "middle";
    }

    get cycleWidth() { return this.rowHeight * this.aspect; }
    x(cycle) { return this.gutter + (cycle - this.left) * this.cycleWidth; }
    y(index) { return RULER + (index - this.top) * this.rowHeight; }
    startAt(index) { return startOf(this.rows[Math.floor(index)]); }

    // ---- Moving ----

    moveTo(top, left) {
        this.top = Math.max(0, Math.min(top, this.rows.length - 1));
        this.left = Math.max(left, this.startAt(0) - 1);
        this.frame ??= requestAnimationFrame(() => this.draw());
    }

    // Instructions run down a diagonal, which scrolling follows.
    scroll(rows) {
        const before = this.startAt(this.top);
        this.moveTo(this.top + rows, this.left);
        this.moveTo(this.top, this.left + this.startAt(this.top) - before);
    }

    zoom(factor, x = this.gutter, y = RULER) {
        const smallest = Math.min(4, this.height / this.rows.length / 2);
        const before = this.rowHeight;
        this.rowHeight = Math.max(smallest, Math.min(before * factor, 40));
        const shift = 1 / before - 1 / this.rowHeight;
        this.moveTo(this.top + (y - RULER) * shift,
                    this.left + Math.max(x - this.gutter, 0) * shift / this.aspect);
    }

    grab(event) {
        this.canvas.setPointerCapture(event.pointerId);
        this.grip = {x: event.offsetX, y: event.offsetY, top: this.top, left: this.left};
    }

    drag({offsetX, offsetY}) {
        const grip = this.grip;
        if (grip) {
            grip.moved ||= Math.hypot(offsetX - grip.x, offsetY - grip.y) > 3;
            this.moveTo(grip.top - (offsetY - grip.y) / this.rowHeight,
                        grip.left - (offsetX - grip.x) / this.cycleWidth);
        }
    }

    release({offsetY}) {
        if (this.grip && !this.grip.moved) {
            this.choose(Math.floor(this.top + (offsetY - RULER) / this.rowHeight));
        }
        this.grip = null;
    }

    wheel(event) {
        event.preventDefault();
        if (event.ctrlKey || event.metaKey) {
            this.zoom(2 ** (-event.deltaY / 300), event.offsetX, event.offsetY);
        } else {
            this.scroll(event.deltaY / this.rowHeight);
            this.moveTo(this.top, this.left + event.deltaX / this.cycleWidth);
        }
    }

    press(event) {
        const page = this.height / this.rowHeight, step = 60 / this.cycleWidth;
        const action = {
            ArrowDown: () => this.scroll(page / 8), ArrowUp: () => this.scroll(-page / 8),
            PageDown: () => this.scroll(page), PageUp: () => this.scroll(-page),
            ArrowRight: () => this.moveTo(this.top, this.left + step),
            ArrowLeft: () => this.moveTo(this.top, this.left - step),
            Home: () => this.reveal(0), End: () => this.reveal(this.rows.length - 1),
            "+": () => this.zoom(2), "=": () => this.zoom(2), "-": () => this.zoom(0.5),
        }[event.key];
        if (action && !event.ctrlKey && !event.metaKey) {
            event.preventDefault();
            action();
        }
    }

    reveal(index) {
        const top = Math.max(0, index - Math.floor(this.height / this.rowHeight / 3));
        this.moveTo(top, this.startAt(top) - 1);
        this.choose(index);
    }

    // ---- Explaining ----

    label(index) {
        const row = this.rows[index];
        return `#${row[SEQ]} ${this.view.code[row[CODE]][0]}`;
    }

    choose(index) {
        const row = this.rows[index];
        if (!row) {
            return;
        }
        this.chosen = index;
        const events = [...STAGES, {column: ENDED, event: row[FLUSHED] ? "flushed" : "retired"}]
            .filter(stage => row[stage.column] !== null)
            .map(stage => `${stage.event} ${row[stage.column]}`);
        const waits = [];
        for (let i = 0; i < row[WAITS].length; i += 3) {
            const [reason, cycles, producer] = row[WAITS].slice(i, i + 3);
            waits.push(element("p", {},
                `Waited ${cycles} cycle${cycles > 1 ? "s" : ""}: ${this.view.reasons[reason]}`,
                producer >= 0 && [", because of ", element("button", {click: () => this.reveal(producer)},
                                                     this.label(producer))]));
        }
        replace(this.why, element("p", {}, element("b", {}, this.label(index)),
                                  ` (${this.view.code[row[CODE]][1]}): ${events.join(", ")}`),
                waits.length ? waits : note(row[FLUSHED] ? "It was flushed." : "Nothing held it up."));
        this.moveTo(this.top, this.left);
    }

    // ---- Drawing ----

    draw() {
        this.frame = null;
        const pen = this.pen, first = Math.floor(this.top);
        const end = Math.min(this.rows.length, Math.ceil(this.top + this.height / this.rowHeight));
        const stride = Math.ceil(1 / this.rowHeight);  // no more rows than pixels
        pen.clearRect(0, 0, this.width, this.height);
        if (this.chosen !== null) {
            pen.fillStyle = "#eaf2fb";
            pen.fillRect(0, this.y(this.chosen), this.width, Math.max(this.rowHeight, 1));
        }
        for (let index = first - first % stride; index < end; index += stride) {
            this.drawRow(index);
        }
        if (this.allArrows && this.rowHeight >= 8) {
            for (let index = first; index < end; index++) {
                this.drawArrows(index, "#1d273350", 1);
            }
        }
        if (this.chosen !== null) {
            this.drawArrows(this.chosen, "#14365c", 2);
        }
        this.drawLabels(first, end);
        this.drawRuler();
    }

    drawRow(index) {
        const pen = this.pen, row = this.rows[index], y = this.y(index);
        const height = this.rowHeight > 5 ? this.rowHeight - 2 : Math.max(this.rowHeight, 1);
        pen.globalAlpha = row[FLUSHED] ? 0.3 : 1;
        let until = endOf(row);
        for (let i = STAGES.length - 1; i >= 0; i--) {
            const from = row[STAGES[i].column];
            if (from !== null && (from < until || STAGES[i].column === ISSUED)) {
                pen.fillStyle = STAGES[i].colour;
                pen.fillRect(this.x(from), y, Math.max((until - from) * this.cycleWidth, 1), height);
                until = from;
            }
        }
        pen.globalAlpha = 1;
    }

    drawArrows(index, colour, width) {
        const pen = this.pen, row = this.rows[index], middle = this.rowHeight / 2 - 1;
        const x = this.x(row[ISSUED] ?? endOf(row)), y = this.y(index) + middle;
        pen.strokeStyle = pen.fillStyle = colour;
        pen.lineWidth = width;
        for (const producer of row[PRODUCERS]) {
            const from = this.rows[producer];
            pen.beginPath();
            pen.moveTo(this.x(from[COMPLETED] ?? endOf(from)), this.y(producer) + middle);
            pen.lineTo(x, y);
            pen.stroke();
            pen.fillRect(x - 2, y - 2, 4, 4);
        }
    }

    drawLabels(first, end) {
        const pen = this.pen, stride = Math.ceil(12 / this.rowHeight);
        pen.fillStyle = "#fafbfc";
        pen.fillRect(0, 0, this.gutter, this.height);
        for (let index = first - first % stride; index < end; index += stride) {
            pen.fillStyle = index === this.chosen ? "#2f6fb0"
                : this.rows[index][FLUSHED] ? "#9aa6b2" : "#1d2733";
            pen.fillText(shorten(this.label(index), Math.floor(this.gutter / 6.8) - 1), 6,
                         this.y(index) + this.rowHeight / 2);
        }
    }

    drawRuler() {
        const pen = this.pen, least = Math.max(1, 80 / this.cycleWidth);
        const decade = 10 ** Math.floor(Math.log10(least));
        const step = decade * [1, 2, 5, 10].find(factor => decade * factor >= least);
        pen.fillStyle = "#eef1f4";
        pen.fillRect(0, 0, this.width, RULER);
        for (let cycle = Math.ceil(this.left / step) * step; this.x(cycle) < this.width; cycle += step) {
            pen.fillStyle = "#00000014";
            pen.fillRect(this.x(cycle), 0, 1, this.height);
            pen.fillStyle = "#5f6b78";
            pen.fillText(cycle, this.x(cycle) + 3, RULER / 2);
        }
    }
}

function timelineCard(view) {
    if (!view.instructions.length) {
        return card("timeline", "Timeline", note("No instruction of the run lies in the window."));
    }
    const timeline = new Timeline(view);
    const goTo = ({target}) => {
        const index = view.instructions.findIndex(row => row[SEQ] >= target.valueAsNumber);
        timeline.reveal(index < 0 ? view.instructions.length - 1 : index);
    };
    const toggle = ({target}) => { timeline.allArrows = target.checked; timeline.draw(); };
    const controls = element("div", {class: "controls"},
        element("span", {}, element("button", {click: () => timeline.zoom(2)}, "Zoom in"), " ",
                element("button", {click: () => timeline.zoom(0.5)}, "Zoom out")),
        element("label", {}, "Go to # ", element("input", {type: "number", min: 0, change: goTo})),
        element("label", {}, element("input", {type: "checkbox", checked: "", change: toggle}),
                " dependencies"),
        element("span", {class: "note"}, STAGES.flatMap(({name, colour}) =>
            [element("span", {class: "swatch", style: `background: ${colour}`}), name])));
    return card("timeline", `Timeline of ${show(view.instructions.length)} instructions`, controls,
                timeline.canvas, timeline.why,
                note("Drag or scroll to pan; Ctrl-scroll, + and - zoom. Faint rows were flushed."));
}
