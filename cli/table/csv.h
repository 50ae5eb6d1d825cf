/* CSV, as spreadsheets save it and safe for them to open. */
#ifndef CLI_TABLE_CSV_H
#define CLI_TABLE_CSV_H

#include <corewire/base.h>

typedef struct table_row {
    cw_words cells;
    cw_where where;
} table_row;

typedef CW_LIST(table_row) table_rows;

/* Reads a file whose first row is its header, which gives every row its number of cells. Rows that
 * are empty or start with # are left out, and so are columns with no name and no values. */
bool table_read(table_rows *rows, cw_arena *arena, const char *path, cw_error *error);
/* The cell without the ".0" that some programs write after whole numbers. */
const char *table_whole(cw_arena *arena, const char *cell);
/* The cells of one line; false if its quotes are wrong. */
bool table_split(cw_words *cells, cw_arena *arena, const char *line);

/* One cell. Text that a spreadsheet would take for a formula gets a leading ', which table_read
 * takes off again. */
void table_write_text(const char *text, FILE *out);

#endif
