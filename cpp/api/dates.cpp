#include "api/dates.hpp"

#include <charconv>
#include <cstdio>
#include <stdexcept>

namespace fisherlda::library {
namespace {

enum TimeUnit { years, months, weeks, days, hours, minutes, seconds };  // then each a thousandth
constexpr std::string_view kUnitCodes[] = {"Y",  "M",  "W",  "D",  "h",  "m", "s",
                                           "ms", "us", "ns", "ps", "fs", "as"};
constexpr const char* kUnitNames[] = {"years",        "months",      "weeks",       "days",
                                      "hours",        "minutes",     "seconds",     "milliseconds",
                                      "microseconds", "nanoseconds", "picoseconds", "femtoseconds",
                                      "attoseconds"};

void multiply_ticks(std::int64_t& ticks, std::int64_t factor) {
  if (__builtin_mul_overflow(ticks, factor, &ticks))
    throw std::invalid_argument("a label is out of range");
}

// Returns the TimeUnit, and turns `ticks` of a multiple of it into ticks of the unit itself.
int plain_unit(std::string_view unit, std::int64_t& ticks) {
  if (unit.size() > 2) {
    std::int32_t multiple = 1;
    const char* const end = &unit.back();
    const char* const code = std::from_chars(&unit[1], end, multiple).ptr;
    multiply_ticks(ticks, multiple);
    for (int u = 0; u < int(std::size(kUnitCodes)); ++u) {
      if (kUnitCodes[u] == std::string_view(code, end - code)) return u;
    }
  }
  throw std::invalid_argument("the labels' unit of time is unknown");
}

// Divides `ticks` by `step`, rounding down, and returns what is left over.
int split_off(std::int64_t& ticks, int step) {
  const int rest = int(ticks % step);
  ticks = ticks / step - (rest < 0);
  return rest < 0 ? rest + step : rest;
}

std::string padded_number(const char* before, std::int64_t number, int digits) {
  char text[32];
  std::snprintf(text, sizeof text, "%s%0*lld", before, digits, static_cast<long long>(number));
  return text;
}

// The Gregorian calendar repeats every 400 years, so the count starts again from such a cycle.
std::string day_text(std::int64_t days_since_1970) {
  std::int64_t cycles = days_since_1970;
  int day = split_off(cycles, 146097), year = 1970, month = 1;
  for (;;) {
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    const int length = month == 2 ? 28 + leap : 30 + (month + month / 8) % 2;
    if (day < length) break;
    day -= length;
    year += month / 12;
    month = month % 12 + 1;
  }
  return padded_number("", year + 400 * cycles, 4) + padded_number("-", month, 2) +
         padded_number("-", day + 1, 2);
}

}  // namespace

std::string date_text(std::int64_t ticks, std::string_view name) {
  int unit = plain_unit(name, ticks);
  std::string end;
  for (; unit > seconds; --unit)
    end.insert(0, padded_number(unit == seconds + 1 ? "." : "", split_off(ticks, 1000), 3));
  for (; unit > hours; --unit) end.insert(0, padded_number(":", split_off(ticks, 60), 2));
  if (unit == hours) end.insert(0, padded_number("T", split_off(ticks, 24), 2));
  if (unit == weeks) multiply_ticks(ticks, 7);
  if (unit >= weeks) return day_text(ticks) + end;
  if (unit == months) end = padded_number("-", split_off(ticks, 12) + 1, 2);
  return padded_number("", std::int64_t(std::uint64_t(ticks) + 1970), 4) + end;
}

std::string duration_text(std::int64_t ticks, std::string_view name) {
  const char* const unit =
      name.empty() ? "generic time units" : kUnitNames[plain_unit(name, ticks)];
  return std::to_string(ticks) + " " + unit;
}

}  // namespace fisherlda::library
