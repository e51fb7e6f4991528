// The results in the shards of `tune`: for each kernel, its findings or why it has none.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/kernel_results.hpp"
#include "cluster/shard_file.hpp"
#include "profile/trials_file.hpp"

namespace autotune {

/// A report, with the conditions that the entry records for its size.
StoredTrials stored_trials(const std::string& kernel, const GpuModel& gpu, const Entry& entry,
                           const SizeReport& report);

/// `folder` is that of the shard's file.
Json shard_result(const std::string& kernel, const GpuModel& gpu, const Findings& findings,
                  const std::filesystem::path& folder = {});
Json shard_failure(const std::string& why);

struct JoinedShards {
  GpuModel gpu;
  /// Each entry's `failed` has every config that failed in any shard.
  std::map<std::string, Findings> kernels;
  std::vector<std::string> failures;  // a sentence for each kernel that is left out
};

/// `shards` are lined up, and not empty. Throws BadInput for damage.
JoinedShards join_shards(const std::vector<Shard>& shards);

}  // namespace autotune
