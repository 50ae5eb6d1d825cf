/* A reader of traces in text, with a line for each instruction. All numbers are hexadecimal:
 *
 *   PC KIND DESTINATION SOURCE SOURCE ADDRESS
 *
 * KIND is a(lu), l(oad), s(tore) or b(ranch), and register 0 is none. A branch's ADDRESS is its
 * target, or 0 if it is not taken. corewire decompresses the file; see corewire/trace.h. */
#include <corewire/trace.h>

#include <inttypes.h>
#include <string.h>

static bool describe(char kind, uint64_t address, cw_trace_op *op, cw_record *record) {
    switch (kind) {
    case 'a':
        op->kind = "int_alu";
        break;
    case 'l':
        op->kind = "load";
        record->load[0] = address;
        record->load_size[0] = 8;
        break;
    case 's':
        op->kind = "store";
        record->store[0] = address;
        record->store_size[0] = 8;
        break;
    case 'b':
        op->kind = "branch";
        op->branch = CW_CONDITIONAL;
        record->taken = address != 0;
        record->target = address;
        break;
    default:
        return false;
    }
    return true;
}

/* Returns the bytes that it has used, or 0 if they are no record. */
static size_t decode(void *self, const unsigned char *bytes, size_t size, cw_trace_op *op,
                     cw_record *record) {
    char line[256] = "", kind = 0;
    size_t length = CW_MIN(strcspn((const char *)bytes, "\r\n") + 1, size);
    memcpy(line, bytes, CW_MIN(length, sizeof line - 1));
    const char *text = line + (strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    if (strchr("#\n", text[strspn(text, " \t\r")])) {
        return length; /* a comment or a blank line: op->kind stays NULL */
    }
    uint64_t address = 0;
    int fields = sscanf(text, "%" SCNx64 " %c %hhx %hhx %hhx %" SCNx64, &record->pc, &kind,
                        &op->writes[0], &op->reads[0], &op->reads[1], &address);
    return fields == 6 && describe(kind, address, op, record) ? length : 0;
}

static const cw_trace_hooks hooks = {.title = "mine", .suffix = ".mine", .decode = decode};

CW_TRACE_READER_TYPE(mine, cw_component, &hooks, .help = "reads traces in text");
CW_PLUGIN(&cw_type_mine);
