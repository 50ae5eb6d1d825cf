/* A predictor as one writes it for ChampSim: each branch's last outcomes choose a counter. */
#pragma once

#include <array>

#include "address.h"
#include "modules.h"

class two_level : champsim::modules::branch_predictor {
    std::array<uint8_t, 1024> histories{};
    std::array<uint8_t, 1024 * 256> counters{};

  public:
    using branch_predictor::branch_predictor;

    bool predict_branch(champsim::address ip);
    void last_branch_result(champsim::address ip, champsim::address target, bool taken,
                            uint8_t type);
};
