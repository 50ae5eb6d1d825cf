#include "findings.h"

#include <corewire/json.h>

enum { TEXT_COLUMN = 14, REASON_COLUMN = 58, COSTLIEST = 10 };

static const char loop_carried[] = "\n |\n |    < loop carried > \n |";

void findings_blame_units(bottleneck_findings *found, uint64_t busy, uint64_t cycles) {
    found->cycles.resource += cycles;
    CW_EACH_BIT (unit, busy) {
        CW_EACH_BIT (member, found->view->core->units[unit].members) {
            found->cycles.units[member] += cycles;
        }
    }
}

static uint64_t iterations_of(const bottleneck_findings *found) {
    const cw_core *core = found->view->core;
    return CW_MAX((core->retired - found->warm_instructions) / CW_MAX(core->stream.length, 1), 1);
}

/* The critical sequence of a block, or the costliest edges of anything else. */
static edge_list edges_of(const bottleneck_findings *found) {
    return found->view->core->stream.block
               ? dependency_graph_sequence(&found->graph, found->rows.list.count,
                                           iterations_of(found))
               : dependency_graph_costliest(&found->graph, COSTLIEST);
}

static void put_percent(cw_page *page, const bottleneck_findings *found, const char *label,
                        uint64_t cycles) {
    cw_put(page, label);
    cw_put(page, "[ ");
    cw_put_real(page, cw_ratio(cycles * 100, cw_model_cycles(found->view->model)), 2);
    cw_put(page, "% ]");
}

static void put_totals(cw_page *page, const bottleneck_findings *found) {
    const cw_core *core = found->view->core;
    const pressure_cycles *cycles = &found->cycles;
    put_percent(page, found, "\n\nCycles with backend pressure increase ", cycles->any);
    put_percent(page, found, "\nThroughput Bottlenecks: \n  Resource Pressure       ",
                cycles->resource);
    for (size_t unit = 0; unit < core->unit_count; unit++) {
        if (cycles->units[unit]) {
            cw_put(page, "\n  - ");
            cw_put(page, core->units[unit].name);
            put_percent(page, found, "  ", cycles->units[unit]);
        }
    }
    put_percent(page, found, "\n  Data Dependencies:      ", cycles->data);
    put_percent(page, found, "\n  - Register Dependencies ", cycles->registers);
    put_percent(page, found, "\n  - Memory Dependencies   ", cycles->memory);
    if (cycles->write_back) {
        put_percent(page, found, "\n  Write-back Order        ", cycles->write_back);
    }
    cw_put(page, "\n");
}

static void put_line(cw_page *page, const bottleneck_findings *found, const char *margin,
                     size_t row) {
    cw_put_count(page, margin, row);
    cw_put(page, ".");
    cw_pad(page, TEXT_COLUMN);
    cw_put_row(page, &found->rows, row);
}

static void put_reason(cw_page *page, const bottleneck_findings *found, const graph_edge *edge) {
    const cw_core *core = found->view->core;
    cw_pad(page, REASON_COLUMN);
    if (edge->type == EDGE_REGISTER) {
        cw_put(page, "## REGISTER dependency:  ");
        cw_put(page, cw_register_name(core, (cw_reg)edge->label));
    } else if (edge->type == EDGE_MEMORY) {
        cw_put(page, "## MEMORY dependency.");
    } else {
        cw_put(page, "## RESOURCE interference:  ");
        cw_put(page, core->units[cw_lowest_bit(edge->label)].name);
        if (core->stream.block) {
            cw_put_count(page, " [ probability: ", edge->count * 100 / iterations_of(found));
            cw_put(page, "% ]");
        }
    }
}

static void put_sequence(cw_page *page, const bottleneck_findings *found, edge_list sequence) {
    size_t rows = found->rows.list.count, first = sequence.at[0].from % rows, row = 0;
    cw_put(page,
           "\nCritical sequence based on the simulation:\n\n"
           "              Instruction                                 Dependency Information");
    if (first >= sequence.at[0].to % rows) {
        put_line(page, found, "\n +----< ", first);
        cw_put(page, loop_carried);
    } else {
        for (; row <= first; row++) {
            put_line(page, found, row < first ? "\n        " : "\n +----< ", row);
        }
    }
    for (size_t i = 0; i < sequence.count; i++, row++) {
        size_t to = sequence.at[i].to % rows;
        for (size_t end = row > to ? rows : to; row < end; row++) {
            put_line(page, found, "\n |      ", row);
        }
        cw_put(page, row == to ? "" : loop_carried);
        put_line(page, found, "\n +----> ", to);
        put_reason(page, found, &sequence.at[i]);
    }
    for (; row < rows; row++) {
        put_line(page, found, "\n        ", row);
    }
    cw_put(page, "\n");
}

static void put_costliest(cw_page *page, const bottleneck_findings *found, edge_list edges) {
    cw_put(page, "\nCostliest dependencies based on the simulation:\n");
    for (size_t i = 0; i < edges.count; i++) {
        cw_put(page, "\n +----< ");
        cw_put_row(page, &found->rows, edges.at[i].from);
        cw_put(page, "\n +----> ");
        cw_put_row(page, &found->rows, edges.at[i].to);
        put_reason(page, found, &edges.at[i]);
        cw_put_count(page, " [ times: ", edges.at[i].count);
        cw_put(page, " ]\n");
    }
}

void findings_report(const bottleneck_findings *found, FILE *out) {
    cw_page page = {.out = out};
    if (!found->stalled || !found->cycles.any) {
        cw_put(&page, "\n\nNo resource or data dependency bottlenecks discovered.\n");
        return;
    }
    put_totals(&page, found);
    edge_list edges = edges_of(found);
    if (edges.count) {
        (found->view->core->stream.block ? put_sequence : put_costliest)(&page, found, edges);
    }
}

static json_t *edges_json(const bottleneck_findings *found) {
    json_t *list = json_array();
    edge_list edges = edges_of(found);
    for (const graph_edge *edge = edges.at; edge < edges.at + edges.count; edge++) {
        json_t *entry =
            json_pack("{sIsIsiso}", "FromID", (json_int_t)edge->from, "ToID", (json_int_t)edge->to,
                      "Type", (int)edge->type, "ResourceOrRegID", cw_json_count(edge->label));
        if (!found->view->core->stream.block) {
            json_object_set_new(entry, "From", cw_row_json(&found->rows, edge->from));
            json_object_set_new(entry, "To", cw_row_json(&found->rows, edge->to));
        }
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *findings_json(const bottleneck_findings *found) {
    const cw_core *core = found->view->core;
    const pressure_cycles *cycles = &found->cycles;
    if (!found->stalled || !cycles->any) {
        return json_pack("{si}", "PressureIncreaseCycles", 0);
    }
    json_t *units = json_array();
    for (size_t unit = 0; unit < core->unit_count; unit++) {
        if (cycles->units[unit]) {
            json_t *entry = json_object();
            cw_json_set(entry, core->units[unit].name, cw_json_count(cycles->units[unit]));
            json_array_append_new(units, entry);
        }
    }
    return json_pack("{sososososososososo*}", "PressureIncreaseCycles", cw_json_count(cycles->any),
                     "ResourcePressureCycles", cw_json_count(cycles->resource),
                     "DataDependencyCycles", cw_json_count(cycles->data),
                     "RegisterDependencyCycles", cw_json_count(cycles->registers),
                     "MemoryDependencyCycles", cw_json_count(cycles->memory), "TotalCycles",
                     cw_json_count(cw_model_cycles(found->view->model)), "ResourcePressure", units,
                     "DependencyEdge", edges_json(found), "WriteBackCycles",
                     cycles->write_back ? cw_json_count(cycles->write_back) : NULL);
}
