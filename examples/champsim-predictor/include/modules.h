/* Stands in for ChampSim's header: the base class of a predictor. */
#pragma once

#include "address.h"
#include "instruction.h"

class O3_CPU;

namespace champsim::modules {

struct branch_predictor {
    explicit branch_predictor(O3_CPU *) {}
};

} // namespace champsim::modules
