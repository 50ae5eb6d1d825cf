/* What a simulation needs of an ELF file: its machine, where its code lies, and its symbols. */
#include "module.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

typedef CW_LIST(cw_elf_symbol) symbol_list;

static void read_segments(Elf *elf, cw_arena *arena, cw_elf_file *file) {
    size_t count = 0, file_size = 0;
    const char *image = elf_rawfile(elf, &file_size);
    elf_getphdrnum(elf, &count);
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        if (header.p_type == PT_LOAD && header.p_flags & PF_X) {
            *CW_PUSH(arena, file->segments) =
                (cw_elf_segment){header.p_offset, header.p_filesz, header.p_vaddr};
        } else if (header.p_type == PT_INTERP && image && header.p_offset < file_size &&
                   header.p_filesz <= file_size - header.p_offset) {
            file->interpreter = cw_strndup(arena, image + header.p_offset, header.p_filesz);
        }
    }
}

/* Functions, and the plain labels of assembly. An indirect function is left out, as its address is
 * that of its resolver. A symbol without a size reaches to the end of its section. */
static void add_symbol(Elf *elf, const GElf_Sym *symbol, const char *name, cw_arena *arena,
                       symbol_list *found) {
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    GElf_Shdr home;
    if ((type != STT_FUNC && type != STT_NOTYPE) || !name || !*name || strchr("$.", *name) ||
        !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home) ||
        !(home.sh_flags & SHF_EXECINSTR)) {
        return;
    }
    uint64_t end =
        symbol->st_size ? symbol->st_value + symbol->st_size : home.sh_addr + home.sh_size;
    if (end > symbol->st_value) {
        *CW_PUSH(arena, *found) = (cw_elf_symbol){symbol->st_value, end, name};
    }
}

static symbol_list find_symbols(Elf *elf, cw_arena *arena) {
    symbol_list found = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) {
            continue;
        }
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
            add_symbol(elf, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name), arena,
                       &found);
        }
    }
    return found;
}

/* Even a stripped file lists where its functions start, for unwinding. Every linker writes that
 * table as pairs of 32-bit offsets from its header. They get the name "", and no end. */
static void find_unnamed(Elf *elf, const GElf_Phdr *header, cw_arena *arena, symbol_list *found) {
    static const unsigned char usual_encodings[] = {1, 0x1b, 0x03, 0x3b};
    enum { COUNT = 2, TABLE = 3 };
    int64_t offset = (int64_t)header->p_offset;
    const Elf_Data *bytes = elf_getdata_rawchunk(elf, offset, sizeof usual_encodings, ELF_T_BYTE);
    const Elf_Data *table = elf_getdata_rawchunk(elf, offset, header->p_filesz & ~3U, ELF_T_SWORD);
    if (!bytes || !table || table->d_size / 4 < TABLE ||
        memcmp(bytes->d_buf, usual_encodings, sizeof usual_encodings) != 0) {
        return;
    }
    const int32_t *words = table->d_buf;
    for (size_t i = 0; i < CW_MIN((uint32_t)words[COUNT], (table->d_size / 4 - TABLE) / 2); i++) {
        *CW_PUSH(arena, *found) =
            (cw_elf_symbol){header->p_vaddr + (uint64_t)words[TABLE + 2 * i], UINT64_MAX / 2, ""};
    }
}

/* Among aliases, the public name has the fewest leading underscores and is the shortest. */
static int by_address(const void *left, const void *right) {
    const cw_elf_symbol *a = left, *b = right;
    if (a->start != b->start) {
        return a->start < b->start ? -1 : 1;
    }
    int order = !*a->names - !*b->names;
    order = order ? order : (int)strspn(a->names, "_") - (int)strspn(b->names, "_");
    order = order ? order : (int)strlen(a->names) - (int)strlen(b->names);
    return order ? order : strcmp(a->names, b->names);
}

static void read_symbols(Elf *elf, cw_arena *arena, cw_elf_file *file) {
    enum { ALIASES_LIMIT = 1024 }; /* a linker may fold thousands of equal functions into one */
    cw_arena *scratch = cw_arena_new();
    symbol_list found = find_symbols(elf, scratch);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_GNU_EH_FRAME) {
            find_unnamed(elf, &header, scratch, &found);
        }
    }
    if (found.count) {
        qsort(found.at, found.count, sizeof *found.at, by_address);
    }
    cw_elf_symbol *last = NULL;
    for (const cw_elf_symbol *next = found.at; next != found.at + found.count; next++) {
        if (last && !*next->names && *last->names && next->start < last->end) {
            continue;
        }
        if (last && last->start == next->start) {
            if (strcmp(next[-1].names, next->names) != 0 && strlen(last->names) < ALIASES_LIMIT) {
                last->names = cw_format(arena, "%s %s", last->names, next->names);
            }
            continue;
        }
        if (last) {
            last->end = CW_MIN(last->end, next->start);
        }
        last = CW_PUSH(arena, file->symbols);
        *last = (cw_elf_symbol){next->start, next->end, cw_strdup(arena, next->names)};
    }
    cw_arena_free(scratch);
}

bool elf_file_read(const char *path, bool with_symbols, cw_arena *arena, cw_elf_file *file) {
    *file = (cw_elf_file){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    bool good = elf && gelf_getehdr(elf, &header);
    if (good) {
        file->machine = header.e_machine;
        file->bits = header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
        file->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
        file->executable = header.e_type == ET_EXEC || header.e_type == ET_DYN;
        read_segments(elf, arena, file);
        if (with_symbols) {
            read_symbols(elf, arena, file);
        }
    }
    elf_end(elf);
    close(descriptor);
    return good;
}
