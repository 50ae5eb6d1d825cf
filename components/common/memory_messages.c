/* The message types of corewire/memory.h and corewire/values.h, and what their senders share. */
#include <corewire/values.h>

#include <inttypes.h>

const cw_msg_type cw_request_msg = {.name = "memory request",
                                    .help = "an access, a write-back or the answer to a snoop",
                                    .payload = sizeof(cw_access)};
const cw_msg_type cw_response_msg = {.name = "memory response",
                                     .help = "an access that has performed, or a snoop",
                                     .payload = sizeof(cw_access)};
const cw_msg_type cw_served_msg = {.name = "served load",
                                   .help = "which level served a load, and how long it took",
                                   .payload = sizeof(cw_served)};
const cw_msg_type cw_ordered_msg = {.name = "ordered access",
                                    .help = "a wait or a replay, and the rule behind it",
                                    .payload = sizeof(cw_ordered)};
const cw_msg_type cw_evaluate_msg = {.name = "evaluation",
                                     .help = "asks for the address and data of an access"};
const cw_msg_type cw_performed_msg = {.name = "performed access",
                                      .help = "what an access read and wrote",
                                      .payload = sizeof(cw_performed)};

size_t cw_wire_back(cw_component *self, const cw_out *response, const cw_access *access) {
    size_t wire = cw_wire_to(response, access->from);
    if (wire < cw_wires(response)) {
        return wire;
    }
    cw_refuse(self, NULL, "%s has a request from %s but no way to answer; wire %s.response to it",
              self->name, access->from->name, self->name);
    return SIZE_MAX;
}

void cw_respond(cw_component *self, const cw_out *response, const cw_access *access) {
    size_t wire = cw_wire_back(self, response, access);
    if (wire != SIZE_MAX && cw_access_answered(access)) {
        cw_send_to(response, wire, cw_msg_of(access, 0));
    }
}

bool cw_check_granule(cw_component *self, const char *key, uint64_t bytes, const char *example) {
    return !(bytes & (bytes - 1)) ||
           cw_refuse(self, key, "a %s of %" PRIu64 " bytes is no power of two; use %s, say", key,
                     bytes, example);
}

uint64_t cw_name_hash(const cw_component *self) {
    uint64_t hash = 0;
    for (const char *at = self->name; *at; at++) {
        uint64_t state = hash + (unsigned char)*at;
        hash = cw_random(&state);
    }
    return hash;
}
