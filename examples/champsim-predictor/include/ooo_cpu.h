/* Stands in for ChampSim's header, for predictors of the older style. */
#pragma once

#include <cstddef>
#include <cstdint>

#include "instruction.h"

constexpr std::size_t NUM_CPUS = 1;

class O3_CPU {
  public:
    uint32_t cpu = 0;

    explicit O3_CPU(std::nullptr_t) {}
    void initialize_branch_predictor();
    uint8_t predict_branch(uint64_t ip);
    void last_branch_result(uint64_t ip, uint64_t target, uint8_t taken, uint8_t type);
};
