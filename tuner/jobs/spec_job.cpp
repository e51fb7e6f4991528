#include "jobs/spec_job.hpp"

#include "profile/lookup/origin.hpp"
#include "profile/profile_json.hpp"
#include "spec/captured_files.hpp"
#include "spec/open_fields.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Whether the spec has a built-in kernel's name and source, be that the installed file or a copy.
bool is_built_in(const SourceKernel& kernel, const Installation& installation) {
  const SourceFile& source = kernel.unit().sources().files().front();
  const std::string name = split(kernel.spec().name, '.').front();
  const fs::path shipped = installation.kernels() / (name + ".cuh");
  return is_file(shipped) && read_source(shipped) == source.text;
}

Origin origin_of(const SourceKernel& kernel, const GpuModel& gpu, const Installation& installation) {
  const Spec& spec = kernel.spec();
  Origin origin;
  if (is_built_in(kernel, installation)) {
    // The shipped profiles are measured this way, and must say nothing of the machine.
    origin = {.kernel = spec.kernel, .built_in = split(spec.name, '.').front()};
  } else {
    std::vector<SourceText> sources;
    for (const SourceFile& file : kernel.unit().sources().files()) sources.push_back({file.path, file.text});
    std::deque<std::string> linked_texts;
    for (const std::string& path : kernel.linked_sources(gpu).paths)
      sources.push_back({path, linked_texts.emplace_back(read_source(path))});
    origin = origin_in_sources(spec.kernel, sources);
  }
  return origin;
}

}  // namespace

Job job_from_spec(SourceKernel& kernel, const Gpu& gpu, const Installation& installation) {
  require_filled(kernel.spec());
  require_captured_files(kernel.spec());
  const Spec spec = kernel.resolve(gpu);
  Job job{spec, &kernel.provider(gpu), kernel.untuned_profile(spec, gpu.model), spec.sizes, spec.budget};
  job.profile.origin = origin_of(kernel, gpu.model, installation);
  // A cooperative grid depends on the occupancy, which a lookup must know whatever bounds the program has.
  const bool is_excluded =
      spec.rule.cooperative || !spec.max_registers.empty() || !job.profile.origin.built_in.empty();
  if (!is_excluded && !kernel.unit().flags().is_relocatable) job.bounds = BoundsSearch::estimate;
  if (!is_excluded && job.profile.takes_bounds) job.bounds = BoundsSearch::in_source;
  return job;
}

void use_stored_results(Job& job, const std::vector<StoredProfile>& stored) {
  for (const StoredProfile& earlier : stored) {
    for (const SizeResult& result : earlier.profile.sizes) {
      for (const Winner& winner : result.winners) job.earlier_winners.push_back(winner.config);
    }
  }
  job.hints = job.earlier_winners;
}

void skip_stored_sizes(Job& job, const std::vector<StoredProfile>& stored, const GpuModel& gpu) {
  for (const StoredProfile& earlier : stored) {
    for (const SizeResult& result : earlier.profile.sizes) {
      if (earlier.gpu == gpu) std::erase(job.sizes, result.size);
    }
  }
}

Journal open_journal(const Job& job, const GpuSession& session, const Json& other_conditions,
                     bool starts_again) {
  const Json conditions{json_of(job.profile)["build"],
                        json_of(job.spec.baseline),
                        job.spec.rule.cooperative,
                        json_of(session.gpu.model),
                        session.gpu.driver,
                        to_string(session.timer),
                        to_string(job.cache),
                        job.seed,
                        other_conditions};
  return {cache_folder("journals"), format_json(conditions), starts_again};
}

}  // namespace autotune
