// What one shard of a job leaves for `autotune merge`. docs/clusters.md has the format.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cluster/part.hpp"
#include "support/field.hpp"

namespace autotune {

inline constexpr int shard_format_version = 2;

struct Shard {
  Part part;
  Json job;  // an object, with all that the shards of a job must agree on
  Json results;
  std::string origin;  // its file

  [[nodiscard]] std::filesystem::path folder() const {
    return std::filesystem::absolute(origin).parent_path();
  }
  [[nodiscard]] Field job_field() const { return {job, origin + ": job"}; }
  [[nodiscard]] Field results_field() const { return {results, origin + ": results"}; }
};

/// `given`, else a name in the current folder that no other shard or job has. Throws BadInput if it cannot be
/// written, or holds something that must not be replaced, so that a shard can say so before it starts.
std::filesystem::path shard_path(const std::filesystem::path& given, const Part& part, const Json& job);

/// To `shard.origin`. The file is whole or absent, whatever happens.
void write_shard(const Shard& shard);

/// Throws BadInput.
Shard read_shard(const Json& document, const std::string& origin);

/// Puts shards in an order that depends only on their contents, and drops repeats. Throws BadInput unless
/// they are of one job, and Refusal if one is missing.
void line_up(std::vector<Shard>& shards);

}  // namespace autotune
