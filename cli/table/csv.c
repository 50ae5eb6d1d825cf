#include "cli/table/csv.h"

#include <csv.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    cw_arena *arena;
    table_rows rows;
    table_row row;
    struct csv_parser parser;
} reader;

static bool starts_formula(const char *text) { return *text && strchr("=+-@\t\r", *text); }

static void on_cell(void *bytes, size_t size, void *context) {
    reader *self = context;
    char *text = cw_trim(cw_strndup(self->arena, size ? bytes : "", size));
    *CW_PUSH(self->arena, self->row.cells) = text + (text[0] == '\'' && starts_formula(text + 1));
}

static void on_row(int terminator, void *context) {
    (void)terminator;
    reader *self = context;
    for (size_t i = 0; i < self->row.cells.count; i++) {
        if (self->row.cells.at[i][0]) {
            *CW_PUSH(self->arena, self->rows) = self->row;
            break;
        }
    }
    self->row = (table_row){0};
}

static bool feed(reader *self, const char *text) {
    size_t size = strlen(text);
    return csv_parse(&self->parser, text, size, on_cell, on_row, self) == size;
}

static bool finish(reader *self, bool good) {
    good = good && csv_fini(&self->parser, on_cell, on_row, self) == 0;
    if (csv_error(&self->parser) == CSV_ENOMEM) {
        cw_out_of_memory();
    }
    csv_free(&self->parser);
    return good;
}

bool table_split(cw_words *cells, cw_arena *arena, const char *line) {
    reader self = {arena};
    csv_init(&self.parser, CSV_STRICT | CSV_STRICT_FINI);
    bool good = finish(&self, feed(&self, line)) && self.rows.count <= 1;
    *cells = self.rows.count ? self.rows.at[0].cells : (cw_words){0};
    return good;
}

/* Drops the columns that have no name, which must be empty. */
static bool fit_to_header(table_row *row, table_row first, cw_arena *arena, cw_error *error) {
    cw_words header = first.cells;
    if (row->cells.count < header.count && header.at[row->cells.count][0]) {
        return cw_fail(error, row->where, "the row ends before column '%s'; add the missing cells",
                       header.at[row->cells.count]);
    }
    cw_words kept = {0};
    for (size_t i = 0; i < CW_MAX(header.count, row->cells.count); i++) {
        const char *cell = i < row->cells.count ? row->cells.at[i] : "";
        if (i < header.count && header.at[i][0]) {
            *CW_PUSH(arena, kept) = cell;
        } else if (*cell) {
            return cw_fail(
                error, row->where,
                "'%s' is in a column with no name; the first row, on line %u, must name the "
                "columns, with no title above them, and a value with a comma needs quotes",
                cell, first.where.line);
        }
    }
    row->cells = kept;
    return true;
}

static bool check_header(const table_row *header, cw_arena *arena, cw_error *error) {
    cw_map seen = {0};
    for (size_t i = 0; i < header->cells.count; i++) {
        const char *name = cw_lower(arena, header->cells.at[i]);
        void **place = cw_map_put(arena, &seen, name, strlen(name));
        if (*place && *name) {
            return cw_fail(error, header->where, "column '%s' is given twice; drop one", name);
        }
        *place = arena;
    }
    return true;
}

/* A spreadsheet's error, such as #REF!, is a wrong value and no comment. */
static bool is_blank_or_comment(const char *line) {
    line += strspn(line, " \t");
    return !*line ||
           (*line == '#' && fnmatch("#@(N/A|+([A-Z/0])[?!])?(,*)", line, FNM_EXTMATCH) != 0);
}

const char *table_whole(cw_arena *arena, const char *cell) {
    return fnmatch("+([0-9]).+(0)", cell, FNM_EXTMATCH) == 0
               ? cw_strndup(arena, cell, strcspn(cell, "."))
               : cell;
}

bool table_read(table_rows *rows, cw_arena *arena, const char *path, cw_error *error) {
    cw_text text;
    if (!cw_text_read(&text, arena, path, (cw_where){0}, error)) {
        return false;
    }
    reader self = {arena};
    csv_init(&self.parser, CSV_STRICT | CSV_STRICT_FINI);
    bool good = true;
    for (char *line; good && (line = cw_text_line(&text));) {
        if (!self.row.where.line) {
            if (is_blank_or_comment(line)) {
                continue;
            }
            self.row.where = text.where;
        }
        if (!self.rows.count && !strchr(line, ',') && strpbrk(cw_trim(line), ";\t|")) {
            csv_free(&self.parser);
            return cw_fail(error, text.where,
                           "the columns are not separated by commas; save it as CSV with commas");
        }
        good = feed(&self, line) && feed(&self, "\n");
    }
    if (!finish(&self, good)) {
        return cw_fail(error, self.row.where,
                       "a stray or unclosed quote; put the cell in quotes and double those in it");
    }
    if (self.rows.count < 2) {
        return cw_fail(error, (cw_where){path, 1}, "it needs a header and at least one row");
    }
    *rows = self.rows;
    table_row header = rows->at[0];
    good = check_header(&rows->at[0], arena, error);
    for (size_t i = 0; good && i < rows->count; i++) {
        good = fit_to_header(&rows->at[i], header, arena, error);
    }
    return good;
}

void table_write_text(const char *text, FILE *out) {
    bool negative = text[0] == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789.")];
    bool formula = starts_formula(text + strspn(text, " ")) && !negative;
    if (!formula && !strpbrk(text, ",;\"\t\r\n")) {
        fputs(text, out);
        return;
    }
    char *cell = NULL;
    int size = asprintf(&cell, "%s%s", formula ? "'" : "", text);
    if (size < 0) {
        cw_out_of_memory();
    }
    csv_fwrite(out, cell, (size_t)size);
    free(cell);
}
