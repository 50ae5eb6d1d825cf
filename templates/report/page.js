// Builds the page from its data: {kind, title, runs: [{title, design, result}]}, with
// "comparisons" (one for each pair of runs) from `compare`, or "keys", "columns" and "rows" from
// `sweep`.

// One choice for each core of each run.
function listChoices(page) {
    return page.runs.flatMap((run, index) => {
        const comparison = page.comparisons?.[Math.floor(index / 2)];
        const cores = run.design.components.filter(part => part.type === "pipeline").map(part => part.core);
        return [...new Set(cores.length ? cores : [""])].map(core => ({
            run, core, comparison,
            name: [page.comparisons?.length > 1 && comparison.input, run.title, core].filter(Boolean).join(" "),
        }));
    });
}

function showRuns(root, choices, position) {
    const {run, core, comparison, name} = choices[position];
    const chooser = choices.length > 1
        ? menu("Showing", choices.map(choice => choice.name), position, i => showRuns(root, choices, i))
        : name;
    replace(root, comparison && comparisonCards(comparison),
            chooser && element("div", {class: "controls"}, chooser), runCards(run, core));
}

function main() {
    const page = JSON.parse(document.getElementById("data").textContent);
    const root = element("main");
    document.title = page.kind === "sweep" ? `Sweep of ${page.title}` : page.title;
    document.body.append(element("h1", {}, document.title), root);
    if (page.kind === "sweep") {
        showSweep(root, page);
    } else {
        showRuns(root, listChoices(page), 0);
    }
}

main();
