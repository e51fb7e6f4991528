#include "interop/recorded_formats.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using nlohmann::json;

/// Both formats put a name or 1e20 in place of the time of a config that failed.
Record record_of(const json& time, double unit_us) {
  const double time_us = time.is_number() && time < 1e19 ? time.get<double>() * unit_us : 0;
  if (time_us > 0) return {Status::ok, time_us};
  if (time == "CompilationFailedConfig") return {Status::compile_error};
  return {time == "InvalidConfig" ? Status::unlaunchable : Status::fault};
}

/// Returns the microseconds in `unit`, or nothing if it is not a unit of time.
std::optional<double> find_time_unit(const std::string& unit) {
  static const std::vector<std::pair<double, std::set<std::string>>> spellings{
      {1e-6, {"ps", "psec", "picosecond"}},
      {1e-3, {"ns", "nsec", "nanosecond"}},
      // Unicode has both a micro sign and a Greek mu.
      {1, {"us", "usec", "microsecond", "\u00b5s", "\u03bcs"}},
      // Kernel Tuner writes "miliseconds".
      {1e3, {"ms", "msec", "millisecond", "milisecond"}},
      {1e6, {"s", "sec", "second"}},
      {60e6, {"min", "minute"}},
      {3600e6, {"h", "hour"}}};
  const std::string name = lower_case(unit);
  const bool may_be_plural = name.size() > 3 && name.ends_with('s');
  for (const auto& [microseconds, names] : spellings) {
    if (names.contains(may_be_plural ? name.substr(0, name.size() - 1) : name)) return microseconds;
  }
  return std::nullopt;
}

double microseconds_in(const std::string& unit) {
  if (const auto microseconds = find_time_unit(unit)) return *microseconds;
  throw BadInput("'{}' is not a unit of time that autotune knows; convert the times to ns, us, ms or s",
                 unit);
}

Record kernel_tuner_record(const std::string& key, const json& entry, const json& objectives) {
  constexpr double millisecond = 1e3;
  if (const auto error = entry.find("__error__"); error != entry.end() && !error->is_null()) {
    return error->is_string() ? record_of(*error, millisecond) : Record{Status::fault};
  }
  if (entry.contains("time")) return record_of(entry["time"], millisecond);
  // With another objective, a failure is marked there. Iterating a lone string yields that string.
  for (const json& objective : objectives) {
    const json mark = entry.value(objective.get<std::string>(), json(0));
    if (mark.is_string() || mark >= 1e19 || mark <= -1e19) return record_of(mark, millisecond);
  }
  throw BadInput("the entry \"{}\" has no time", key);
}

bool is_objective(const json& result, const json& measurement) {
  const json objectives = result.value("objectives", json::array());
  return std::ranges::any_of(objectives,
                             [&](const json& name) { return name == measurement.value("name", ""); });
}

/// Ranks how likely a measurement is to be the kernel's time. A power or a compile time, say, gets 0.
int rank_as_time(const json& result, const json& measurement) {
  static const std::set<std::string> usual_names{"runtime", "duration", "totalduration", "kernelduration"};
  const std::string name = lower_case(measurement.value("name", ""));
  if (name == "time") return 3;
  const bool sounds_like_time = name.ends_with("time") || name.ends_with("duration");
  if ((sounds_like_time || find_time_unit(measurement.value("unit", ""))) &&
      is_objective(result, measurement))
    return 2;
  return usual_names.contains(name) ? 1 : 0;
}

/// The unit of a result's `runtimes`. `file_unit` is empty if the file names none.
double runtimes_unit_us(const json& result, const json& measurements, const std::string& file_unit) {
  if (!file_unit.empty()) return microseconds_in(file_unit);
  for (const json& measurement : measurements) {
    const std::string unit = measurement.value("unit", "");
    if (unit.empty() || !is_objective(result, measurement)) continue;
    throw BadInput(
        R"(its objective is in '{}', and its times have no unit; add "metadata": {{"timeunit": "ms"}}, )"
        "or whichever unit they are in",
        unit);
  }
  return microseconds_in("ms");
}

Record t4_record(const json& result, const std::string& file_unit) {
  static const std::map<std::string, Status> failures{{"compile", Status::compile_error},
                                                      {"constraints", Status::unlaunchable},
                                                      {"correctness", Status::wrong},
                                                      {"timeout", Status::timeout}};
  if (const std::string invalidity = result.value("invalidity", "correct"); invalidity != "correct") {
    return {failures.contains(invalidity) ? failures.at(invalidity) : Status::fault};
  }
  const json measurements = result.value("measurements", json::array());
  const auto rank = [&](const json& measurement) { return rank_as_time(result, measurement); };
  const auto time = std::max_element(measurements.begin(), measurements.end(),
                                     [&](const json& a, const json& b) { return rank(a) < rank(b); });
  if (time != measurements.end() && rank(*time) > 0) {
    const std::string own_unit = time->value("unit", "");
    const std::string unit = own_unit.empty() ? file_unit : own_unit;
    return record_of(time->at("value"), microseconds_in(unit.empty() ? "ms" : unit));
  }
  const auto runs = result.value("/times/runtimes"_json_pointer, std::vector<double>());
  if (runs.empty()) throw BadInput("the result for {} has no time", result.at("configuration").dump());
  return record_of(std::reduce(runs.begin(), runs.end()) / static_cast<double>(runs.size()),
                   runtimes_unit_us(result, measurements, file_unit));
}

/// Returns the length of the string that `text` starts with, quotes included.
std::size_t string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

}  // namespace

std::string to_strict_json(std::string_view text) {
  constexpr std::array<std::string_view, 3> not_numbers{"NaN", "Infinity", "-Infinity"};
  std::string strict;
  strict.reserve(text.size());
  std::string open;  // the brackets that are still open
  std::size_t last_entry_end = 0;
  while (!text.empty()) {
    const char c = text.front();
    const auto* const word =
        std::ranges::find_if(not_numbers, [&](auto w) { return c == w[0] && text.starts_with(w); });
    if (word != not_numbers.end()) {
      strict += "null";
      text.remove_prefix(word->size());
      continue;
    }
    if (c == '{' || c == '[') open += c;
    if ((c == '}' || c == ']') && !open.empty()) open.pop_back();
    const std::size_t length = c == '"' ? string_length(text) : 1;
    strict += text.substr(0, length);
    text.remove_prefix(length);
    if (c == '}' && open.size() <= 2) last_entry_end = open == "{{" ? strict.size() : 0;
  }
  if (last_entry_end > 0) {
    strict.erase(last_entry_end);
    strict += "}}";
  } else if (open == "{{" || open == "{") {
    strict.append(open.size(), '}');
  }
  return strict;
}

RecordedEntries kernel_tuner_entries(const json& document) {
  RecordedEntries found{document.at("tune_params_keys").get<std::vector<std::string>>()};
  const json objectives = document.value("objective", json());
  for (const auto& [key, entry] : document.at("cache").get_ref<const json::object_t&>()) {
    found.entries.push_back({&entry, kernel_tuner_record(key, entry, objectives)});
  }
  return found;
}

RecordedEntries t4_entries(const json& document) {
  const std::string unit = document.value("/metadata/timeunit"_json_pointer, "");
  RecordedEntries found;
  for (const json& result : document.at("results").get_ref<const json::array_t&>()) {
    const json& config = result.at("configuration");
    for (const auto& [name, value] : config.get_ref<const json::object_t&>()) {
      if (std::ranges::count(found.parameters, name) == 0) found.parameters.push_back(name);
    }
    found.entries.push_back({&config, t4_record(result, unit)});
  }
  return found;
}

}  // namespace autotune
