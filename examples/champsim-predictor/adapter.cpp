/* Runs a branch predictor written for ChampSim, unchanged, as the type `champsim_predictor`.
 *
 * The Makefile defines PREDICTOR as its class and PREDICTOR_HEADER as the header that declares it.
 * Without them, the predictor is of the older style, whose hooks are members of O3_CPU. */
#include <corewire/predictor.h>

#include <vector>

#include "address.h"
#include "instruction.h"

#ifdef PREDICTOR
#include PREDICTOR_HEADER
#else
#include "ooo_cpu.h"
#define PREDICTOR O3_CPU
#endif

namespace cw_champsim {

/* A hook takes its addresses as champsim::address or as plain numbers. */
struct any_address {
    uint64_t value;
    operator uint64_t() const { return value; }
    operator champsim::address() const { return champsim::address{value}; }
};

uint8_t type_of(const cw_branch_event *branch) {
    switch (branch->kind) {
    case CW_CONDITIONAL:
        return BRANCH_CONDITIONAL;
    case CW_JUMP:
        return BRANCH_DIRECT_JUMP;
    case CW_INDIRECT_JUMP:
        return BRANCH_INDIRECT;
    case CW_CALL:
        return BRANCH_DIRECT_CALL;
    case CW_INDIRECT_CALL:
        return BRANCH_INDIRECT_CALL;
    default:
        return BRANCH_RETURN;
    }
}

template <typename Guest> void initialize(Guest &guest) {
    if constexpr (requires { guest.initialize_branch_predictor(); }) {
        guest.initialize_branch_predictor();
    }
}

template <typename Guest> bool ask(Guest &guest, const cw_branch_event *branch) {
    any_address pc{branch->pc};
    if constexpr (requires { guest.predict_branch(pc); }) {
        return guest.predict_branch(pc);
    } else {
        return guest.predict_branch(pc, any_address{0}, branch->kind != CW_CONDITIONAL,
                                    type_of(branch));
    }
}

struct session {
    PREDICTOR guest{nullptr};
    /* ChampSim trains at once and never takes a branch back. So the guest sees each branch only
     * once, and one that is fetched again after a flush gets its first prediction from here. */
    std::vector<bool> squashed;
};

struct adapter {
    cw_predictor base;
    uint64_t size;
    session *run;
};

session &run_of(void *self) { return *static_cast<adapter *>(self)->run; }

/* A branch's note is its prediction. */
bool predict(void *self, const cw_branch_event *branch, void *note) {
    session &run = run_of(self);
    return *static_cast<bool *>(note) =
               run.squashed.empty() ? ask(run.guest, branch) : run.squashed.back();
}

void speculate(void *self, const cw_branch_event *branch, void *) {
    session &run = run_of(self);
    if (!run.squashed.empty()) {
        run.squashed.pop_back();
        return;
    }
    if (branch->kind != CW_CONDITIONAL) {
        ask(run.guest, branch); /* ChampSim asks about every branch before it tells */
    }
    run.guest.last_branch_result(any_address{branch->pc},
                                 any_address{branch->taken ? branch->target : 0}, branch->taken,
                                 type_of(branch));
}

void squash(void *self, const cw_branch_event *, void *note) {
    run_of(self).squashed.push_back(*static_cast<bool *>(note));
}

uint64_t storage(const void *self) { return 8 * static_cast<const adapter *>(self)->size; }

bool init(void *self) {
    static_cast<adapter *>(self)->run = new session;
    initialize(run_of(self).guest);
    return true;
}

void destroy(void *self) { delete static_cast<adapter *>(self)->run; }

const cw_param params[] = {
    CW_PREDICTOR_LATENCY,
    CW_SIZE(adapter, size, .help = "bytes of storage to report, which the hooks cannot tell"),
};
const cw_predictor_hooks hooks = {.predict = predict,
                                  .speculate = speculate,
                                  .squash = squash,
                                  .storage = storage,
                                  .note_size = sizeof(bool)};

CW_PREDICTOR_TYPE(champsim_predictor, adapter, &hooks, .help = "a predictor written for ChampSim",
                  CW_PARAMS(params), .init = init, .destroy = destroy);
CW_PLUGIN(&cw_type_champsim_predictor);

} // namespace cw_champsim
