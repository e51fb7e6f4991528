#include "interop/recorded_file.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include "interop/gzip.hpp"
#include "interop/recorded_formats.hpp"
#include "support/errors.hpp"
#include "support/json_text.hpp"
#include "support/limits.hpp"

namespace autotune {
namespace {

using nlohmann::json;

RecordedEntries entries_of(const json& document) {
  if (document.contains("cache")) return kernel_tuner_entries(document);
  if (document.contains("results")) return t4_entries(document);
  if (document.contains("ConfigurationSpace")) {
    throw BadInput(
        "it is a T1 problem description, which has no times; `autotune import` makes a spec of it");
  }
  throw BadInput(R"(it has neither the "cache" of a Kernel Tuner cache nor the "results" of a T4 file)");
}

bool fits_int64(const json& value) {
  if (!value.is_number_unsigned()) return value.is_number_integer();
  return std::in_range<std::int64_t>(value.get<std::uint64_t>());
}

/// json's own < wraps an integer beyond int64 and rounds one beyond 2^53, so it is no strict order.
struct Ascending {
  bool operator()(const json& a, const json& b) const {
    if (a.is_number() && b.is_number()) return a.get<long double>() < b.get<long double>();
    if (a.is_array() && b.is_array())
      return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), *this);
    return a.is_object() && b.is_object() ? a.dump() < b.dump() : a < b;
  }
};

/// Collects the values of the parameter `name`, and appends each entry's value to its point.
RecordedParameter parameter_of(const std::string& name, const RecordedEntries& found,
                               std::vector<RecordedConfig>& points) {
  std::map<json, std::int64_t, Ascending> numbers;
  for (const auto& entry : found.entries) {
    const auto value = entry.config->find(name);
    if (value == entry.config->end()) throw BadInput("a config has no value for the parameter '{}'", name);
    numbers.emplace(*value, 0);
  }
  const bool integers = std::ranges::all_of(numbers, [](const auto& pair) { return fits_int64(pair.first); });
  RecordedParameter parameter{name};
  for (auto& [value, number] : numbers) {
    number = integers ? value.get<std::int64_t>() : std::ssize(parameter.values);
    parameter.values[number] = value.dump();
  }
  for (std::size_t e = 0; e < points.size(); ++e)
    points[e].push_back(numbers.at(found.entries[e].config->at(name)));
  return parameter;
}

RecordedSpace space_of(const json& document) {
  const RecordedEntries found = entries_of(document);
  if (found.entries.empty()) throw BadInput("it holds no configs");
  const auto value_at = [&](const char* key) {
    // T4 has no place for these keys, so `export` puts them in the metadata.
    const json& holder =
        document.contains(key) || !document.contains("metadata") ? document : document["metadata"];
    return holder.contains(key) ? holder[key] : json();
  };
  const auto text_at = [&](const char* key) {
    const json text = value_at(key);
    return text.is_string() ? text.get<std::string>() : "";
  };
  RecordedSpace space{text_at("kernel_name"), text_at("device_name")};
  if (const json size = value_at("problem_size"); !size.is_null()) space.problem_size = size.dump();
  std::vector<RecordedConfig> points(found.entries.size());
  for (const std::string& name : std::set(found.parameters.begin(), found.parameters.end())) {
    space.parameters.push_back(parameter_of(name, found, points));
  }
  // A config that was recorded twice keeps its first record.
  for (std::size_t e = 0; e < points.size(); ++e)
    space.records.emplace(std::move(points[e]), found.entries[e].record);
  return space;
}

}  // namespace

RecordedSpace read_recorded_space(const std::filesystem::path& path) {
  return parse_recorded_space(read_plain_or_gzipped(path), path);
}

RecordedSpace parse_recorded_space(std::string_view text, const std::filesystem::path& path) {
  if (text.empty()) throw BadInput("{} is empty; name a Kernel Tuner cache or T4 results", path.string());
  require_within_limits(text, path, max_import_bytes);
  try {
    return space_of(json::parse(to_strict_json(text)));
  } catch (const json::exception& error) {
    const std::string_view what = error.what();  // "[json.exception.kind.id] message"
    throw BadInput("{} is not a Kernel Tuner cache or a T4 results file: {}", path.string(),
                   what.substr(what.find(' ') + 1));
  } catch (const BadInput& error) {
    throw BadInput("cannot use {}: {}", path.string(), error.what());
  }
}

}  // namespace autotune
