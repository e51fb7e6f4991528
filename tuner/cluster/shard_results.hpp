// The results in the shards of `tune`: for each kernel, its findings or why it has none.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/shard_file.hpp"
#include "profile/kernel_results.hpp"
#include "profile/trials_file.hpp"

namespace autotune {

/// A report, with the conditions that the entry records for its size.
StoredTrials stored_trials(const std::string& kernel, const GpuModel& gpu, const KernelProfile& entry,
                           const SizeReport& report);

/// `folder` is that of the shard's file.
Json shard_result(const std::string& kernel, const GpuModel& gpu, const KernelResults& results,
                  const std::filesystem::path& folder = {});
Json shard_failure(const std::string& why);

struct JoinedShards {
  GpuModel gpu;
  /// Each entry's `failed` has every config that failed in any shard.
  std::map<std::string, KernelResults> kernels;
  std::vector<std::string> failures;  // a sentence for each kernel that is left out
};

/// `shards` are lined up, and not empty. Throws BadInput for damage.
JoinedShards join_shards(const std::vector<Shard>& shards);

}  // namespace autotune
