// The cards of one run, each from the JSON of one view, and those that compare two runs.

const GROUP_COLOURS = {retiring: PALETTE[2], speculation: PALETTE[3], frontend: PALETTE[0],
                       memory: PALETTE[1], core: PALETTE[4]};

// Each part starts where the one before ends, so that the last ends at the run's CPI.
function stackCard(stack) {
    const parts = stack.parts.filter(part => part.cpi >= 0.0005);
    let total = 0;
    const spans = parts.map(part => [total, total += part.cpi]);
    return card("cpi-stack", "CPI stack",
        bars(parts.map(part => `${part.name} ${part.cpi.toFixed(3)}`), spans,
             parts.map(part => GROUP_COLOURS[part.group] ?? PALETTE[7]),
             axis("cycles per instruction")));
}

function intervalsCard({columns, rows}) {
    const instructions = columns.indexOf("instructions"), ipc = columns.indexOf("ipc");
    let total = 0;
    const data = rows.map(row => ({x: total += row[instructions], y: row[ipc]}));
    return card("ipc", "IPC over time", chart("line",
        {datasets: [{data, borderColor: PALETTE[0], borderWidth: 1.5,
                     pointRadius: rows.length > 30 ? 0 : 2}]},
        {interaction: {mode: "nearest", axis: "x", intersect: false},
         scales: {x: axis("instructions", {type: "linear", min: 0, max: total,
                                           ticks: {format: {notation: "compact", maximumSignificantDigits: 4}}}),
                  y: axis("IPC", {beginAtZero: true})}}));
}

function unitsCard(units, cycles) {
    const used = units.filter(unit => unit.busy);
    return used.length > 0 && card("units", "Unit pressure",
        bars(used.map(unit => unit.count > 1 ? `${unit.name} ×${unit.count}` : unit.name),
             used.map(unit => 100 * unit.busy / unit.count / cycles), PALETTE[0],
             axis("% of cycles busy", {min: 0, suggestedMax: 100})));
}

// A cycle is charged to the instruction that ended the wait for something to retire.
function costliestInstructions({instructions, code}) {
    const costs = code.map(([text, place]) => [place, text, 0, 0]);
    let last = null;
    for (const row of instructions) {
        if (!row[FLUSHED] && row[ENDED] !== null) {
            last ??= startOf(row);
            costs[row[CODE]][2]++;
            costs[row[CODE]][3] += Math.max(row[ENDED] - last, 0);
            last = Math.max(last, row[ENDED]);
        }
    }
    return costs.sort((a, b) => b[3] - a[3]).slice(0, 15);
}

function codeCards(hotspots, pipeline) {
    const list = (id, title, rows, headings, cells) =>
        rows?.length > 0 && card(id, title, table(headings, rows.map(cells)));
    const place = it => it.symbol ?? it.pc;
    return [
        grid(list("functions", "Costliest functions", hotspots?.functions,
                  ["Function", "Cycles", "Instructions", "Mispredictions", "Misses"],
                  it => [it.name, it.cycles, it.instructions, it.mispredictions, it.misses]),
             list("instructions", "Costliest instructions in the timeline",
                  pipeline && costliestInstructions(pipeline),
                  ["Place", "Instruction", "Executed", "Cycles as the oldest"], row => row)),
        grid(list("branches", "Most mispredicted branches", hotspots?.branches,
                  ["Place", "Instruction", "Executed", "Mispredicted"],
                  it => [place(it), it.text, it.executed, it.mispredictions]),
             list("loads", "Costliest loads", hotspots?.loads,
                  ["Place", "Instruction", "Executed", "Misses", "Cycles"],
                  it => [place(it), it.text, it.executed, it.misses, it.cycles])),
    ];
}

function sensitivityCard({doubled}) {
    const best = doubled.filter(it => it.speedup > 1).slice(0, 20);
    return card("sensitivity", "Gain from doubling", best.length
        ? bars(best.map(it => `${it.key} ${it.from} → ${it.to}`),
               best.map(it => 100 * (it.speedup - 1)), PALETTE[2], axis("% faster"))
        : note("No width or size helps alone."));
}

// `core` is "" or the name of a sub-model, such as "cpu1".
function runCards({design, result}, core) {
    const viewsOf = type => design.components.filter(part => part.type === type);
    const view = type => result.views?.[viewsOf(type).find(part => part.core === core)?.name];
    const [pipeline, stack, intervals, sensitivity] =
        ["pipeline", "cpi_stack", "intervals", "sensitivity"].map(view);
    if (typeof pipeline?.instructions[0] === "string") {
        pipeline.instructions = JSON.parse(`[${pipeline.instructions}]`);
    }
    return [
        result.partial && element("p", {class: "partial"}, "Partial results: the run was interrupted."),
        figures([[result.instructions, "instructions"], [result.cycles, "cycles"], [result.ipc, "IPC"]]),
        grid(wiringCard(design, result, core, pipeline?.pools ?? [])),
        grid(stack && stackCard(stack), intervals && intervalsCard(intervals),
             pipeline && unitsCard(pipeline.units, result.cycles),
             sensitivity && sensitivityCard(sensitivity)),
        grid(pipeline && timelineCard(pipeline)),
        ...codeCards(view("hotspots"), pipeline),
    ];
}

function comparisonCards({a, b, speedup, differences, cpi_stack: parts}) {
    return [
        figures([[a.cycles, "cycles in A"], [b.cycles, "cycles in B"], [speedup, "speed-up of B"]]),
        grid(card("differences", "Keys that differ", differences.length
                 ? table(["Key", "A", "B"], differences.map(it => [it.key, it.a, it.b]))
                 : note("None.")),
             card("stacks", "CPI stacks", chart("bar",
                 {labels: ["A", "B"], datasets: parts.map((part, i) => ({
                     label: part.name, backgroundColor: PALETTE[i % PALETTE.length],
                     data: [part.a / a.instructions, part.b / b.instructions]}))},
                 {indexAxis: "y", scales: {x: axis("cycles per instruction", {stacked: true}),
                                           y: {stacked: true}}})),
             card("changes", "What explains the change",
                  bars(parts.map(part => part.name), parts.map(part => part.change),
                       parts.map(part => PALETTE[part.change < 0 ? 2 : 3]), axis("cycles, B - A")))),
    ];
}
