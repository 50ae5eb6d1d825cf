/* Stands in for ChampSim's header: an address that can be turned into a number. */
#pragma once

#include <cstdint>

namespace champsim {

class address {
    uint64_t value = 0;

  public:
    constexpr address() = default;
    constexpr explicit address(uint64_t number) : value(number) {}
    template <typename Number> constexpr Number to() const { return static_cast<Number>(value); }
    constexpr auto operator<=>(const address &) const = default;
};

} // namespace champsim
