// Times as files hold them: in UTC, as "2026-01-31T12:00:00.000000Z". Such texts sort by time.
#pragma once

#include <algorithm>
#include <ctime>
#include <string>

#include "profile/profile.hpp"
#include "support/field.hpp"

namespace autotune {

inline std::string timestamp(const std::timespec& time) {
  std::tm utc{};
  gmtime_r(&time.tv_sec, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, time.tv_nsec / 1000);
}

/// Gives the present time to the sizes that have none, which must have just been measured.
inline KernelProfile dated(KernelProfile entry) {
  std::timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  for (SizeResult& result : entry.sizes) {
    if (result.time.empty()) result.time = timestamp(now);
  }
  return entry;
}

/// The optional "time" of `measured`.
inline std::string read_timestamp(const Field& measured) {
  const auto field = measured.find("time");
  if (!field) return {};
  constexpr std::string_view pattern = "0000-00-00T00:00:00.000000Z";
  const auto fits = [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; };
  if (!std::ranges::equal(field->text(), pattern, fits))
    field->fail("expected a time such as \"2026-01-31T12:00:00.000000Z\"");
  return field->text();
}

}  // namespace autotune
