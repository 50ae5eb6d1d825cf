#include "symbols.h"

/* The place of the first symbol that ends after `pc`. */
static size_t place_of(const symbol_table *table, uint64_t pc) {
    size_t low = 0;
    for (size_t high = table->sorted.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table->sorted.at[middle]->end <= pc) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const symbol *symbol_at(const symbol_table *table, uint64_t pc) {
    size_t at = place_of(table, pc);
    return at < table->sorted.count && table->sorted.at[at]->start <= pc ? table->sorted.at[at]
                                                                         : NULL;
}

const symbol *symbol_add(symbol_table *table, symbol added) {
    const symbol *old = symbol_at(table, added.start);
    if (old && old->start == added.start && old->end == added.end &&
        strcmp(old->aliases, added.aliases) == 0) {
        return old;
    }
    added.aliases = cw_strdup(table->arena, added.aliases);
    added.name = added.aliases[0] == '['
                     ? added.aliases
                     : cw_strndup(table->arena, added.aliases, strcspn(added.aliases, " "));
    size_t count = table->sorted.count, first = place_of(table, added.start), end = first;
    while (end < count && table->sorted.at[end]->start < added.end) {
        end++;
    }
    (void)CW_PUSH(table->arena, table->sorted);
    memmove(table->sorted.at + first + 1, table->sorted.at + end, (count - end) * sizeof(symbol *));
    table->sorted.count = count + 1 - (end - first);
    return table->sorted.at[first] = cw_copy(table->arena, &added, sizeof added);
}
