// Labels that are NumPy's dates and durations, as NumPy writes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fisherlda::library {

// `unit` is the end of the type's name, such as "[ns]" or "[15m]". They throw
// std::invalid_argument if it is unknown.
std::string date_text(std::int64_t ticks, std::string_view unit);
std::string duration_text(std::int64_t ticks, std::string_view unit);

}  // namespace fisherlda::library
