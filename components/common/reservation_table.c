/* Reads a reservation table, and inserts delays into one. */
#include <corewire/reservation.h>

#include <string.h>

static bool read_row(cw_table *table, const cw_key *key, cw_table_row *row, cw_error *error) {
    static const char marks[] = "xX1*";
    static const char blanks[] = ".-_0oO";
    if (strstr(key->value, "  ") && !strpbrk(key->value, blanks)) {
        return cw_fail(error, key->where, "row %s has gaps; write '.' for each free cycle",
                       key->name);
    }
    unsigned columns = 0;
    for (const char *at = key->value; *at; at++) {
        if (strchr(" \t,|", *at)) {
            continue;
        }
        if (!strchr(marks, *at) && !strchr(blanks, *at)) {
            return cw_fail(error, key->where,
                           "cannot read '%s' as row %s; write 'x' for a busy cycle and '.' for a "
                           "free one (the other keys are 'unit' and 'schedule')",
                           key->value, key->name);
        }
        if (columns == CW_TABLE_COLUMNS) {
            return cw_fail(error, key->where, "row %s has more than the limit of %d columns",
                           key->name, CW_TABLE_COLUMNS);
        }
        row->marks |= strchr(marks, *at) ? CW_BIT(columns) : 0;
        columns++;
    }
    if (table->rows.count > 1 && columns != table->columns) {
        return cw_fail(error, key->where, "row %s has %u columns and %s has %u; pad with '.'",
                       key->name, columns, table->rows.at[0].name, table->columns);
    }
    table->columns = columns;
    return true;
}

bool cw_table_read(cw_table *table, const cw_section *section, cw_arena *arena, cw_error *error) {
    *table = (cw_table){.where = section->where};
    for (size_t i = 0; i < section->keys.count; i++) {
        const cw_key *key = &section->keys.at[i];
        if (!strcasecmp(key->name, "type") || !strcasecmp(key->name, "unit") ||
            !strcasecmp(key->name, "schedule")) {
            continue;
        }
        if (table->rows.count == CW_TABLE_ROWS) {
            return cw_fail(error, key->where, "more than the limit of %d rows", CW_TABLE_ROWS);
        }
        cw_table_row *row = CW_PUSH(arena, table->rows);
        row->name = key->name;
        if (!read_row(table, key, row, error)) {
            return false;
        }
        CW_EACH_BIT (column, row->marks) {
            table->collisions |= row->marks >> column;
        }
        table->lower_bound = CW_MAX(table->lower_bound, cw_count_bits(row->marks));
    }
    table->upper_bound = cw_count_bits(table->collisions);
    return table->collisions ||
           cw_fail(error, section->where, "[%s] has no marks; add rows such as 'S1 = x..x'",
                   section->name);
}

/* Patel and Davidson's method: a constant latency L is free of collisions once the marks of each
 * row differ modulo L. A table does not say which stage feeds which, so each column waits for all
 * of the one before. */
cw_delayed_table cw_table_insert_delays(const cw_table *table, cw_arena *arena) {
    cw_delayed_table delayed = {.rows = CW_NEW(arena, char *, table->rows.count)};
    uint64_t *residues = CW_NEW(arena, uint64_t, table->rows.count);
    size_t longest = table->columns * table->lower_bound;
    for (size_t row = 0; row < table->rows.count; row++) {
        delayed.rows[row] = memset(CW_NEW(arena, char, longest + 1), '.', longest);
    }
    unsigned now = 0;
    for (unsigned column = 0; column < table->columns; column++) {
        unsigned slip = 0;
        for (size_t row = 0; row < table->rows.count; row++) {
            if (!(table->rows.at[row].marks >> column & 1)) {
                continue;
            }
            unsigned wait = 0;
            while (residues[row] >> (now + wait) % table->lower_bound & 1) {
                wait++;
            }
            residues[row] |= CW_BIT((now + wait) % table->lower_bound);
            delayed.rows[row][now + wait] = 'x';
            if (wait) {
                *CW_PUSH(arena, delayed.delays) = (cw_table_delay){row, column, wait};
            }
            slip = CW_MAX(slip, wait);
        }
        now += slip + 1;
    }
    for (size_t row = 0; row < table->rows.count; row++) {
        delayed.rows[row][now] = '\0';
    }
    return delayed;
}
