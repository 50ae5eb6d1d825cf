#include "test.h"

#include <corewire/design.h>

#include <string.h>

typedef struct fixture {
    cw_arena *arena;
    cw_error error;
    cw_ini ini;
    const cw_timing *timing;
    cw_read reads[2];
    cw_write writes[2];
    cw_desc desc;
} fixture;

#define UNITS "[units]\nany = alu, port\nalu = 2\nport = 1\n"

static bool load(fixture *f, const char *source) {
    *f = (fixture){.arena = cw_arena_new()};
    char *copy = cw_strdup(f->arena, source);
    cw_text text = {copy, copy + strlen(copy), {"t.ini", 0}};
    return cw_ini_parse(&f->ini, f->arena, &text, &f->error) &&
           (f->timing = cw_timing_read(&f->ini, f->arena, &f->error));
}

/* An instruction that reads registers 1 and 2; with CW_TIMED, its writes take 5 cycles and 1. */
static cw_desc *describe(fixture *f, const char *opcode, uint32_t flags) {
    f->reads[0] = (cw_read){.reg = 1, .address = flags & (CW_LOAD | CW_STORE)};
    f->reads[1] = (cw_read){.reg = 2};
    f->writes[0] = (cw_write){.reg = 3, .latency = 5, .from_memory = flags & CW_LOAD};
    f->writes[1] = (cw_write){.reg = 1, .latency = 1};
    f->desc = (cw_desc){.flags = flags,
                        .latency = 5,
                        .uops = 2,
                        .read_count = 2,
                        .write_count = 2,
                        .reads = f->reads,
                        .writes = f->writes,
                        .opcode = opcode,
                        .mnemonic = "mnemonic",
                        .kind = "int_alu"};
    return &f->desc;
}

static const cw_desc *apply(fixture *f, cw_desc *desc) {
    CU_ASSERT(cw_timing_apply(f->timing, desc, f->arena, &f->error));
    return desc;
}

TEST(plain_units_are_numbered_before_groups) {
    fixture f;
    CU_ASSERT_FATAL(load(&f, UNITS "gone =\n"));
    size_t count = 0;
    const cw_unit *units = cw_timing_units(f.timing, &count);
    CU_ASSERT_FATAL(count == 3);
    CU_ASSERT(units[0].instances == 3 && units[1].instances == 4 && units[1].listed == 2);
    CU_ASSERT(units[2].group && units[2].members == 3 && units[2].instances == 7);
    CU_ASSERT(units[2].count == 2 && units[2].listed == 0);
    cw_arena_free(f.arena);
}

TEST(each_key_goes_to_the_higher_layer_then_the_more_specific_pattern) {
    static const char *const orders[] = {
        "[op *]\nlatency = 9\nuops = 9\nrob_slots = 9\n[op add*]\nlatency = 8\nuops = 8\n"
        "[op x, ADDrr]\nlatency = 7\n",
        "[op x, ADDrr]\nlatency = 7\n[op add*]\nlatency = 8\nuops = 8\n"
        "[op *]\nlatency = 9\nuops = 9\nrob_slots = 9\n"};
    for (size_t i = 0; i < CW_COUNT(orders); i++) {
        fixture f;
        CU_ASSERT_FATAL(load(&f, orders[i]));
        const cw_desc *desc = apply(&f, describe(&f, "AddRR", CW_TIMED));
        CU_ASSERT(desc->latency == 7 && desc->uops == 8 && desc->rob_slots == 9);
        CU_ASSERT(desc->writes[0].latency == 7 && desc->writes[1].latency == 1);
        CU_ASSERT(desc->flags & CW_OVERRIDDEN);
        cw_ini_section(&f.ini, "op *")->keys.at[0].layer++;
        desc = apply(&f, describe(&f, "AddRR", CW_TIMED));
        CU_ASSERT(desc->latency == 9 && desc->uops == 8);
        cw_arena_free(f.arena);
    }
}

TEST(a_memory_operand_adds_the_load_and_the_store) {
    fixture f;
    CU_ASSERT_FATAL(load(&f, UNITS "[kind int_alu]\nuses = alu*2@1\n[kind load]\nlatency = 4\n"
                                   "uses = port\n[kind store]\nuses = port\n"
                                   "[op whole]\nlatency = 6\nload_latency = 3\n"));
    const cw_desc *desc = apply(&f, describe(&f, "add", CW_LOAD | CW_STORE));
    CU_ASSERT(desc->latency == 5 && desc->load_latency == 4 && desc->uops == 1);
    CU_ASSERT(desc->writes[0].latency == 5 && desc->writes[1].latency == 1);
    CU_ASSERT_FATAL(desc->use_count == 2 && desc->reads[1].advance_count == 1);
    CU_ASSERT(desc->uses[0].cycles == 2 && desc->uses[0].start == 1 && desc->uses[1].cycles == 2);
    CU_ASSERT(!desc->reads[0].advance_count && desc->reads[1].advances->cycles == 4);
    desc = apply(&f, describe(&f, "whole", CW_LOAD));
    CU_ASSERT(desc->latency == 6 && desc->load_latency == 3 && desc->use_count == 1);
    cw_arena_free(f.arena);
}

TEST(traits_and_forced_latency) {
    fixture f;
    CU_ASSERT_FATAL(load(&f, "[op mnem*]\nzero_idiom = yes\nend_group = yes\nbegin_group = no\n"
                             "read_advance = -2\nlatency = 3\noperands = w, r\n"));
    const cw_desc *desc = apply(&f, describe(&f, "xor", CW_TIMED | CW_BEGIN_GROUP));
    CU_ASSERT(desc->flags == (CW_TIMED | CW_END_GROUP) && desc->reads[0].advances->cycles == -2);
    CU_ASSERT(!desc->reads[0].independent && !desc->writes[0].zero);
    describe(&f, "xor", CW_TIMED)->reads[1].reg = 1;
    f.desc.forced_latency = 1;
    desc = apply(&f, &f.desc);
    CU_ASSERT(desc->reads[1].independent && desc->writes[0].zero);
    CU_ASSERT(desc->latency == 0 && desc->writes[1].latency == 0);
    CU_ASSERT_STRING_EQUAL(cw_timing_operands(f.timing, "MNEMO")->value, "w, r");
    CU_ASSERT_PTR_NULL(cw_timing_operands(f.timing, "other"));
    cw_arena_free(f.arena);
}

TEST(a_kind_of_ones_own_replaces_the_base_table) {
    fixture f;
    CU_ASSERT_FATAL(
        load(&f, UNITS "[op aes*]\nkind = Slow\n[kind slow]\nlatency = 30\nuses = any\n"));
    const cw_desc *desc = apply(&f, describe(&f, "AESENC", CW_TIMED));
    CU_ASSERT(desc->latency == 30 && desc->use_count == 1 && desc->uses[0].unit == 2);
    CU_ASSERT(!cw_timing_apply(f.timing, describe(&f, "ADD", 0), f.arena, &f.error));
    CU_ASSERT_PTR_NOT_NULL(strstr(f.error.text, "add [op ADD] or [kind int_alu]"));
    cw_arena_free(f.arena);
}

TEST(mistakes_name_their_line) {
    static const char *const cases[][2] = {
        {"[op a]\nlatncy = 1\n", "t.ini:2: unknown key 'latncy'; did you mean 'latency'?"},
        {UNITS "[op a]\nuses = alu, prt\n", "t.ini:6: unknown unit 'prt'; did you mean 'port'?"},
        {UNITS "[op a]\nuses = alu*0\n", "t.ini:6: cannot read the use 'alu*0'"},
        {UNITS "[op a]\nuses = alu, ALU\n", "t.ini:6: alu is used twice"},
        {"[kind int_mull]\nlatency = 1\n",
         "t.ini:1: unknown kind 'int_mull'; did you mean 'int_mul'?"},
        {"[op a]\nkind = lod\n", "t.ini:2: unknown kind 'lod'; did you mean 'load'?"},
        {"[op a b]\nlatency = 1\n", "t.ini:1: 'a b' has a space"},
        {"[op a]\nlatency = 70000\n", "t.ini:2: "},
        {"[units]\na = b\nb = a\n", "t.ini:2: group a contains itself"},
        {"[units]\na = 40\nb = 25\n", "t.ini:3: the units have more than 64 instances"},
        {"[units]\na = 0\n", "t.ini:2: a is '0'"},
    };
    for (size_t i = 0; i < CW_COUNT(cases); i++) {
        fixture f;
        CU_ASSERT(!load(&f, cases[i][0]));
        CU_ASSERT_NSTRING_EQUAL(f.error.text, cases[i][1], strlen(cases[i][1]));
        cw_arena_free(f.arena);
    }
}
