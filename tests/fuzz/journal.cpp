#include "profile/journal.hpp"

#include <fstream>

#include "fuzz/harnesses.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

bool same(const std::optional<Outcome>& a, const Outcome& b) {
  return a && a->status == b.status && a->reason == b.reason && a->samples_us == b.samples_us;
}

/// A fuzzer cannot guess a line's hash, so each line that starts with a brace is given one.
std::string with_hashes(std::string_view input) {
  std::string text;
  for (const std::string& line : split(input, '\n'))
    text += line.starts_with('{') ? fmt::format("{} {}\n", hash(line), line) : line + '\n';
  text.pop_back();
  return text;
}

}  // namespace

bool fuzz::journal(std::string_view input) {
  static const TemporaryFolder folder;
  const auto open = [] { return Journal(folder.path(), "conditions", false); };
  static const fs::path file = (open(), list_files(folder.path(), "").at(0));
  fs::remove(file);
  std::ofstream(file, std::ios::binary) << with_hashes(input);

  const Journal damaged = open();
  const std::optional<Outcome> found = damaged.find("k");
  const Outcome outcome = found.value_or(Outcome{Status::fault, "a trap", {}});
  damaged.record("next", outcome);

  const Journal healed = open();
  require(same(healed.find("next"), outcome), "what is recorded after any damage reads back");
  require(!found || same(healed.find("k"), *found), "recording loses nothing");
  return found.has_value();
}

}  // namespace autotune
