#include "measure.h"
#include "steady.h"

#include <corewire/addresses.h>
#include <corewire/json.h>
#include <math.h>
#include <string.h>

/* Indexes differ, so that (%rax,%rbx) is not (%rax), and keep a pointer aligned. Other registers
 * start far from zero, as counters must, but for %rdx, which would make a division overflow. */
enum { INDEX_SPACING = 64, DATA = 0x2468ace1 };

static void set_registers(native_loop *loop, const cw_layout *layout) {
    static const char *const names[NATIVE_REGISTERS] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp",
                                                        "rsi", "rdi", "r8",  "r9",  "r10", "r11",
                                                        "r12", "r13", "r14", "r15"};
    for (size_t reg = 0; reg < NATIVE_REGISTERS; reg++) {
        loop->registers[reg].value = reg == NATIVE_RDX ? 1 : DATA + 2 * reg;
        for (size_t i = 0; i < layout->registers.count; i++) {
            const cw_address_register *used = &layout->registers.at[i];
            if (strcmp(used->name, names[reg]) == 0) {
                loop->registers[reg] =
                    (native_register){used->pointer, INDEX_SPACING * (reg + 3), used->step};
            }
        }
    }
}

/* Every branch leads to the next instruction, as its target is encoded as zero. The model takes the
 * last and no other, so that one becomes jne and the others je: few results are zero. */
static void settle_branch(native_instr *branch, bool last) {
    enum { SHORT_JCC = 0x70, EQUAL = 4, NOT_EQUAL = 5 };
    if (branch->size == 2 && (branch->bytes[0] & 0xf0) == SHORT_JCC) {
        branch->bytes[0] = SHORT_JCC | (last ? NOT_EQUAL : EQUAL);
    }
}

/* The displacement follows a ModRM byte of 00xxx101, and only an immediate can follow it. */
static size_t find_displacement(const native_instr *instr, int32_t value) {
    for (size_t start = instr->size - sizeof value; start >= 2 && start < instr->size; start--) {
        if ((instr->bytes[start - 1] & 0xc7) == 5 &&
            memcmp(&instr->bytes[start], &value, sizeof value) == 0) {
            return start;
        }
    }
    return 0;
}

static bool time_block(const cw_core *core, cw_arena *arena, native_time *time, cw_error *error) {
    cw_layout layout;
    if (!cw_input_machine(core->input) || strcmp(core->isa->name, "x86-64") != 0) {
        return cw_fail(error, (cw_where){0}, "only x86-64 assembly runs on the host");
    }
    if (!cw_loop_layout(core, arena, &layout, error)) {
        return false;
    }
    native_loop loop = {0};
    set_registers(&loop, &layout);
    for (size_t i = 0; i < core->stream.length; i++) {
        const cw_desc *desc = core->stream.block[i];
        native_instr *added = native_add(&loop, arena, core->input, desc);
        if (!added) {
            return cw_fail(error, desc->where, "the instruction has no encoding");
        }
        if (desc->branch) {
            settle_branch(added, i + 1 == core->stream.length);
        }
        added->target = layout.variables[i].number;
        added->displacement =
            added->target ? find_displacement(added, layout.variables[i].displacement) : 0;
    }
    return native_run(&loop, time, error);
}

void measure_loop(cw_model *model, size_t region, measurement *result) {
    size_t count = 0;
    const cw_core *core = cw_model_cores(model, &count);
    *result = (measurement){0};
    if (count != 1 || !core->stream.loop || !core->stream.length) {
        cw_fail(&result->why_not, (cw_where){0}, "it is not a loop of assembly on one core");
    } else if (steady_cycles(core->input, region, &result->predicted, &result->why_not)) {
        cw_arena *arena = cw_arena_new();
        result->measured = time_block(core, arena, &result->host, &result->why_not);
        cw_arena_free(arena);
    }
}

void measurement_print(const measurement *result, FILE *out) {
    fputs("\nCycles an iteration, in the steady state\n", out);
    if (result->predicted > 0) {
        fprintf(out, "Predicted:         %.2f\n", result->predicted);
    }
    if (result->measured) {
        fprintf(out, "Measured:          %.2f%s\nError:             %+.1f%%\n", result->host.cycles,
                result->host.unsteady ? " (unsteady)" : "",
                round(1000 * (result->predicted / result->host.cycles - 1)) / 10 + 0.0);
    } else {
        fprintf(out, "Not measured:      %s\n", result->why_not.text);
    }
}

json_t *measurement_json(const measurement *result) {
    json_t *predicted = result->predicted > 0 ? json_real(result->predicted) : json_null();
    return result->measured ? json_pack("{so sf sb}", "predicted", predicted, "measured",
                                        result->host.cycles, "unsteady", result->host.unsteady)
                            : json_pack("{so sn so}", "predicted", predicted, "measured", "reason",
                                        cw_json_text(result->why_not.text));
}
