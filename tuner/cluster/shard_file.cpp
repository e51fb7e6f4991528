#include "cluster/shard_file.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

void require_replaceable(const fs::path& path) {
  const std::string text = read_file(path, max_shard_bytes);
  if (text.empty()) return;
  Json document;
  try {
    document = parse_json(text, path);
  } catch (const BadInput&) {
    if (text.find("\"shard\"") < 100) return;  // It is a shard that was cut short.
  }
  if (!document.contains("shard"))
    throw BadInput("{} exists and is not a shard; name another file with -o", path.string());
  require_version(document, path, shard_format_version);
}

void require_same_job(const Shard& a, const Shard& b) {
  std::vector<std::string> differences;
  if (a.part.count != b.part.count)
    differences.push_back(fmt::format("{} shards and {}", a.part.count, b.part.count));
  Json keys = a.job;
  keys.update(b.job);
  for (const auto& [key, ignored] : keys.get_ref<const Json::object_t&>()) {
    const auto spelling = [&, &key = key](const Shard& shard) { return shard.job.value(key, Json()).dump(); };
    if (spelling(a) == spelling(b)) continue;
    differences.push_back(fmt::format("{} {:.100} and {:.100}", key, spelling(a), spelling(b)));
    if (key == "command") break;  // The other keys of two different commands cannot be compared.
  }
  if (differences.empty()) return;
  throw BadInput(
      "{} and {} are shards of different jobs ({}); merge one job at a time, and run all its shards with the "
      "same arguments on one model of GPU",
      a.origin, b.origin, fmt::join(differences, "; "));
}

void require_all(const std::vector<Shard>& shards) {
  const std::size_t count = shards.front().part.count;
  std::vector<bool> is_present(count);
  for (const Shard& shard : shards) is_present[shard.part.index] = true;
  std::vector<std::string> missing;
  for (std::size_t index = 0; index < count; ++index) {
    if (!is_present[index]) missing.push_back(to_string(Part{index, count}));
  }
  if (missing.empty()) return;
  if (missing.size() == 1) {
    throw Refusal(
        "shard {0} is missing, so nothing was merged; run the job with --shard {0}, and merge again",
        missing.front());
  }
  throw Refusal("shards {} are missing, so nothing was merged; run those, and merge again",
                fmt::join(missing, ", "));
}

}  // namespace

fs::path shard_path(const fs::path& given, const Part& part, const Json& job) {
  fs::path path = given;
  if (path.empty())
    path = fmt::format("autotune-{:.8}-{}-of-{}.json", hash(format_json(job)), part.index + 1, part.count);
  const fs::path folder = fs::absolute(path).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK | X_OK) != 0) {
    throw BadInput("cannot write {}: {}; name another file with -o", path.string(),
                   error ? error.message() : error_text());
  }
  if (is_file(path)) {
    require_replaceable(path);
  } else if (fs::exists(path, error)) {
    throw BadInput("{} is not a file; -o names the shard's own file", path.string());
  }
  return path;
}

void write_shard(const Shard& shard) {
  const Json document{{"format_version", shard_format_version},
                      {"shard", to_string(shard.part)},
                      {"job", shard.job},
                      {"results", shard.results}};
  replace_file(shard.origin, format_json(document), Durability::synced);
}

Shard read_shard(const Json& document, const std::string& origin) {
  const Field root(document, origin);
  (void)root.at("format_version");
  require_version(document, origin, shard_format_version);
  (void)root.at("job").at("command").text();
  const std::string part = root.at("shard").text();
  return {root.at("shard").blame([&] { return parse_part(part); }), root.at("job").json(),
          root.at("results").json(), origin};
}

void validate_and_sort_shards(std::vector<Shard>& shards) {
  if (shards.empty()) return;
  for (const Shard& shard : shards) require_same_job(shards.front(), shard);
  require_all(shards);
  std::ranges::sort(shards, [](const Shard& a, const Shard& b) {
    return a.part.index != b.part.index ? a.part.index < b.part.index : a.results.dump() < b.results.dump();
  });
  const auto repeats = std::ranges::unique(
      shards, [](const Shard& a, const Shard& b) { return a.part == b.part && a.results == b.results; });
  shards.erase(repeats.begin(), repeats.end());
}

}  // namespace autotune
