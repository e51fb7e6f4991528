#include "cluster/shard_results.hpp"

#include <algorithm>

#include "profile/profile_json.hpp"
#include "profile/timestamp.hpp"
#include "profile/trials_json.hpp"

namespace autotune {
namespace {

KernelResults read_kernel_results(const Field& field, const std::filesystem::path& folder) {
  KernelResults results{read_entry(field.at("entry"), folder), {}};
  for (const Field& trials : field.at("trials").items())
    results.reports.push_back(read_measured_trials(trials).report);
  for (const SizeResult& result : results.profile.sizes) {
    if (results.report_of(result) == nullptr)
      field.fail("it has no trials at {}; run this shard again", to_string(result.size));
  }
  return results;
}

bool same_work(const KernelProfile& a, const KernelProfile& b) {
  return differences(a, b).empty() &&
         std::ranges::equal(a.sizes, b.sizes, {}, &SizeResult::size, &SizeResult::size);
}

std::vector<KernelConfig> failed_configs(const std::vector<KernelResults>& parts) {
  std::vector<KernelConfig> failed;
  for (const KernelResults& part : parts) {
    for (const SizeReport& report : part.reports) {
      for (const Trial& trial : report.trials) {
        if (has_failed(trial)) failed.push_back(trial.launch.config);
      }
    }
  }
  return failed;
}

}  // namespace

StoredTrials stored_trials(const std::string& kernel, const GpuModel& gpu, const KernelProfile& entry,
                           const SizeReport& report) {
  const SizeResult& result = *std::ranges::find(entry.sizes, report.size, &SizeResult::size);
  return {kernel, gpu, result.driver, result.timer, result.cache, report, key_of(entry)};
}

Json shard_result(const std::string& kernel, const GpuModel& gpu, const KernelResults& results,
                  const std::filesystem::path& folder) {
  Json trials = Json::array();
  for (const SizeReport& report : results.reports)
    trials.push_back(parse_json(format_trials(stored_trials(kernel, gpu, results.profile, report)), kernel));
  return {{"entry", json_of(dated(results.profile), folder)}, {"trials", std::move(trials)}};
}

Json shard_failure(const std::string& why) { return {{"error", why}}; }

JoinedShards join_shards(const std::vector<Shard>& shards) {
  const Field job = shards.front().job_field();
  const std::vector<std::string> names = job.texts("kernels");
  JoinedShards joined{read_gpu(job.at("gpu")), {}, {}};

  // A shard may have been run twice. It has failed only if every run did.
  std::map<std::string, std::vector<KernelResults>> parts;
  std::map<std::string, std::map<std::size_t, std::string>> errors;  // by kernel and shard; empty: none
  for (const Shard& shard : shards) {
    for (const Task& task : tasks_of(shard.part, names.size())) {
      const std::string& name = names[task.kernel];
      const Field result = shard.results_field().at(name);
      if (const auto error = result.find("error")) {
        errors[name].try_emplace(shard.part.index, fmt::format("{} is left out, as shard {} failed: {}", name,
                                                               to_string(shard.part), error->text()));
        continue;
      }
      errors[name][shard.part.index].clear();
      std::vector<KernelResults>& own = parts[name];
      own.push_back(read_kernel_results(result, shard.folder()));
      if (!same_work(own.front().profile, own.back().profile))
        result.fail("its build or sizes are not those of the other shards; run this shard again");
    }
  }
  for (const auto& [name, by_shard] : errors) {
    const auto error = std::ranges::find_if(by_shard, [](const auto& item) { return !item.second.empty(); });
    if (error != by_shard.end()) {
      joined.failures.push_back(error->second);
      continue;
    }
    std::vector<KernelConfig> failed = failed_configs(parts[name]);
    KernelResults& results = joined.kernels[name] = join_parts(std::move(parts[name]));
    results.profile.failed = std::move(failed);
  }
  return joined;
}

}  // namespace autotune
