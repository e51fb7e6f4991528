// Writes and joins the results in the shards of `tune`: for each kernel, its KernelResults or its error.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/shard_file.hpp"
#include "profile/kernel_results.hpp"
#include "profile/trials_file.hpp"

namespace autotune {

/// Pairs a report with the driver, timer and cache state that `entry` records for its size.
StoredTrials stored_trials(const std::string& kernel, const GpuModel& gpu, const KernelProfile& entry,
                           const SizeReport& report);

/// `folder` is that of the shard's file.
Json shard_result(const std::string& kernel, const GpuModel& gpu, const KernelResults& results,
                  const std::filesystem::path& folder = {});
Json shard_failure(const std::string& why);

struct JoinedShards {
  GpuModel gpu;
  /// Each profile's `failed` has every config that failed in any shard.
  std::map<std::string, KernelResults> kernels;
  std::vector<std::string> failures;  // a sentence for each kernel that is left out
};

/// `shards` must have been through `validate_and_sort_shards`, and not be empty. Throws BadInput if one is
/// damaged.
JoinedShards join_shards(const std::vector<Shard>& shards);

}  // namespace autotune
