// A sweep's page: any result against any two keys, as lines and as a heat map.

const MOST_LINES = PALETTE.length, MOST_CELLS = 10000;

// Sizes such as 32K sort as the numbers that they stand for; other text keeps its order.
function magnitude(value) {
    const size = /^([\d.]+) *([KMG]?)B?$/i.exec(value ?? "");
    return size ? size[1] * 1024 ** " KMG".indexOf(size[2].toUpperCase() || " ") : NaN;
}

function distinct(rows, column) {
    const values = [...new Set(rows.map(row => row[column]))];
    const sizes = values.every(value => !Number.isNaN(magnitude(value)));
    return sizes ? values.sort((a, b) => magnitude(a) - magnitude(b)) : values;
}

const valueText = value => String(value ?? "(as in the core)");

// Gives the mean of `metric` over the rows with a given x and y, or null if there are none.
function tabulate(rows, x, y, metric) {
    const cells = new Map();
    for (const row of rows.filter(it => typeof it[metric] === "number")) {
        const key = JSON.stringify([row[x], row[y]]);
        const [sum, count] = cells.get(key) ?? [0, 0];
        cells.set(key, [sum + row[metric], count + 1]);
    }
    return (across, down) => {
        const cell = cells.get(JSON.stringify([across, down]));
        return cell ? cell[0] / cell[1] : null;
    };
}

function linesCard({xs, ys, mean, names}) {
    const drawn = ys.length <= MOST_LINES ? ys : Array.from(
        {length: MOST_LINES}, (_, i) => ys[Math.round(i * (ys.length - 1) / (MOST_LINES - 1))]);
    const datasets = drawn.map((y, i) => ({
        label: `${names.y} = ${valueText(y)}`, data: xs.map(x => mean(x, y)), spanGaps: true,
        borderColor: PALETTE[i], backgroundColor: PALETTE[i], borderWidth: 2,
        pointRadius: xs.length > 60 ? 1 : 3}));
    return card("lines", `${names.metric} against ${names.x}`,
        chart("line", {labels: xs.map(valueText), datasets},
              {scales: {x: axis(names.x), y: axis(names.metric)}}, 400),
        drawn.length < ys.length && note(`${drawn.length} of ${ys.length} lines, evenly spaced.`));
}

function heatMapCard({xs, ys, mean, names}) {
    const title = `${names.metric} by ${names.x} (across) and ${names.y} (down)`;
    if (xs.length * ys.length > MOST_CELLS) {
        return card("heat-map", title, note(`More than ${show(MOST_CELLS)} cells; choose other keys.`));
    }
    const values = ys.flatMap(y => xs.map(x => mean(x, y))).filter(value => value !== null);
    const least = Math.min(...values), range = Math.max(...values) - least;
    const cell = value => {
        const share = range ? (value - least) / range : 0;
        const style = `background: hsl(210 62% ${95 - 62 * share}%); color: ${share > 0.6 ? "#fff" : "#000"}`;
        return value === null ? element("td") : element("td", {style}, show(value));
    };
    return card("heat-map", title, element("div", {class: "scroll"},
        element("table", {style: "width: 100%"},
            element("tr", {}, element("th"), xs.map(x => element("th", {}, valueText(x)))),
            ys.map(y => element("tr", {}, element("th", {}, valueText(y)),
                                xs.map(x => cell(mean(x, y))))))));
}

function showSweep(root, {keys, columns, rows}) {
    if (!rows.length) {
        return replace(root, note("No run gave a result."));
    }
    // The input is a dimension like any key, and its column follows theirs.
    const dimensions = columns.slice(0, keys.length + 1), metrics = columns.slice(dimensions.length);
    const values = dimensions.map((_, column) => distinct(rows, column));
    const input = keys.length, speed = metrics.includes("speedup") ? "speedup" : "ipc";
    const state = {x: 0, y: Math.min(1, input), metric: metrics.indexOf(speed),
                   held: dimensions.map(() => -1)};
    state.held[input] = Math.max(values[input].indexOf("(mean)"), 0);

    const draw = () => {
        const {x, y, held} = state, metric = dimensions.length + state.metric;
        const others = [...dimensions.keys()].filter(i => i !== x && i !== y);
        const chosen = rows.filter(row => others.every(i => held[i] < 0 || row[i] === values[i][held[i]]));
        const plot = {xs: values[x], ys: values[y], mean: tabulate(chosen, x, y, metric),
                      names: {x: columns[x], y: columns[y], metric: columns[metric]}};
        const set = change => position => { change(position); draw(); };
        const listed = [...new Set([...dimensions.keys(), columns.indexOf(speed), metric])];
        const best = chosen.sort((a, b) => b[columns.indexOf(speed)] - a[columns.indexOf(speed)]);
        replace(root,
            element("div", {class: "controls"},
                menu("Result", metrics, state.metric, set(i => state.metric = i)),
                menu("Across", dimensions, x, set(i => [state.x, state.y] = [i, i === y ? x : y])),
                menu("Down", dimensions, y, set(i => [state.x, state.y] = [i === x ? y : x, i])),
                others.map(i => menu(columns[i], ["mean over all", ...values[i].map(valueText)],
                                     held[i] + 1, set(position => held[i] = position - 1)))),
            grid(linesCard(plot), heatMapCard(plot)),
            grid(card("fastest", "Fastest points", table(listed.map(i => columns[i]),
                best.slice(0, 10).map(row => listed.map(i => row[i]))))));
    };
    draw();
}
