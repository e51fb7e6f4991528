#include "profile/journal.hpp"

#include <fcntl.h>

#include <algorithm>

#include "support/field.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr int journal_format = 1;
constexpr std::uint64_t max_folder_bytes = std::uint64_t{64} << 20U;

// A line is the hash of its JSON, a space, and the JSON.
std::optional<std::pair<std::string, Outcome>> read_line(std::string_view line) try {
  const std::size_t space = line.find(' ');
  if (space == std::string_view::npos || line.substr(0, space) != hash(line.substr(space + 1)))
    return std::nullopt;
  const Json json = parse_json(std::string(line.substr(space + 1)), {});
  const Field root(json, {});
  Outcome outcome{static_cast<Status>(root.at("status").integer(0, status_names.size() - 1)),
                  root.at("reason").text(),
                  {}};
  for (const Field& sample : root.items("samples_us")) outcome.samples_us.push_back(sample.number());
  return std::pair(root.at("key").text(), outcome);
} catch (const BadInput&) {
  return std::nullopt;
}

/// Whether the last line is unfinished, as after a kill or a full disk, in this process or another.
bool ends_in_mid_line(const Descriptor& file) {
  const off_t size = lseek(file.get(), 0, SEEK_END);
  char last = '\n';
  return size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';
}

}  // namespace

Journal::Journal(const fs::path& folder, const std::string& conditions, bool start_afresh) {
  if (folder.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  trim_folder(folder, max_folder_bytes);
  const fs::path path = folder / hash(fmt::format("{} {} {}", journal_format, AUTOTUNE_VERSION, conditions));
  file_ = Descriptor(
      open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | (start_afresh ? O_TRUNC : 0), 0666));
  if (!file_) return;
  for (const std::string& line : split(read_all(file_), '\n')) {
    if (const auto item = read_line(line)) outcomes_[item->first] = item->second;
  }
}

std::optional<Outcome> Journal::find(const std::string& key) const {
  const auto found = outcomes_.find(key);
  return found == outcomes_.end() ? std::nullopt : std::optional(found->second);
}

void Journal::record(const std::string& key, const Outcome& outcome) const {
  if (!file_) return;
  const Json json{{"key", key},
                  {"status", outcome.status},
                  {"reason", outcome.reason},
                  {"samples_us", outcome.samples_us}};
  const std::string line = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  write_all(file_, fmt::format("{}{} {}\n", ends_in_mid_line(file_) ? "\n" : "", hash(line), line));
}

}  // namespace autotune
