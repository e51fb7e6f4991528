#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cluster/part.hpp"
#include "support/field.hpp"

namespace autotune {

inline constexpr int shard_format_version = 2;

/// The results of one share of a job that runs on several machines. Each `--shard I/N` run works alone and
/// calls `write_shard`; `autotune merge` then calls `read_shard` on each file and `validate_and_sort_shards`
/// on them all. Shards merge only if all are present and their `job` is equal. docs/formats.md has the
/// format.
struct Shard {
  Part part;
  Json job;  // everything that the shards of a job must agree on
  Json results;
  std::string origin;  // the path of its file

  [[nodiscard]] std::filesystem::path folder() const {
    return std::filesystem::absolute(origin).parent_path();
  }
  [[nodiscard]] Field job_field() const { return {job, origin + ": job"}; }
  [[nodiscard]] Field results_field() const { return {results, origin + ": results"}; }
};

/// Returns `given`, or else a name in the current folder that no other shard or job has. Throws BadInput if
/// the file cannot be written or must not be replaced, so that a shard can fail before it starts work.
std::filesystem::path shard_path(const std::filesystem::path& given, const Part& part, const Json& job);

/// Writes the file `shard.origin` atomically.
void write_shard(const Shard& shard);

/// Throws BadInput.
Shard read_shard(const Json& document, const std::string& origin);

/// Puts shards in an order that depends only on their contents, and drops repeats. Throws BadInput unless
/// they are of one job, and Refusal if one is missing.
void validate_and_sort_shards(std::vector<Shard>& shards);

}  // namespace autotune
