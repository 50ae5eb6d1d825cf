#include "two_level.h"

bool two_level::predict_branch(champsim::address ip) {
    auto row = ip.to<uint64_t>() % histories.size();
    return counters[row * 256 + histories[row]] >= 2;
}

void two_level::last_branch_result(champsim::address ip, champsim::address, bool taken, uint8_t) {
    auto row = ip.to<uint64_t>() % histories.size();
    uint8_t &counter = counters[row * 256 + histories[row]];
    counter += (taken && counter < 3) - (!taken && counter > 0);
    histories[row] = static_cast<uint8_t>(histories[row] << 1 | taken);
}
