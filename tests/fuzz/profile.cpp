// A profile, or one of the files that go with it: a shard, stored trials, or a run.
#include "capture/run/run_file.hpp"
#include "cluster/shard_results.hpp"
#include "fuzz/lookups.hpp"
#include "interop/t4_export.hpp"
#include "profile/profile_folder.hpp"
#include "profile/trials_json.hpp"

namespace autotune {
namespace {

using fuzz::accepted;
using fuzz::require;

void require_sound(const GpuModel& gpu, const KernelProfile& entry) {
  fuzz::require_saving(entry);
  Spec spec{.name = "k", .rule = entry.rule, .baseline = entry.baseline.config};
  for (const SizeResult& result : entry.sizes) spec.sizes.push_back(result.size);
  fuzz::require_use(spec, {{gpu, entry, "profile"}});
}

bool whole_profile(const Json& document) {
  const auto profile = accepted([&] { return read_profile(document, "profile"); });
  if (!profile) return false;
  for (const auto& [name, builds] : profile->kernels) {
    for (const KernelProfile& entry : builds) {
      require_sound(profile->gpu, entry);
      require_sound(profile->gpu, join_entries({entry}, &entry));
    }
    const Json saved = parse_json(format_json(json_of(builds, ".")), "saved");
    const Builds again = read_builds(Field(saved, "saved"), ".", [](const BadInput& error) { throw error; });
    require(std::ranges::equal(builds, again, {}, key_of, key_of), "saving keeps every build and its id");
  }
  return true;
}

bool shard(const Json& document) try {
  const auto joined = accepted([&] {
    std::vector<Shard> shards{read_shard(document, "shard")};
    validate_and_sort_shards(shards);
    shards.push_back(shards.front());  // as if it had run twice
    return join_shards(shards);
  });
  if (!joined) return false;
  for (const auto& [name, findings] : joined->kernels) require_sound(joined->gpu, findings.profile);
  return true;
} catch (const Refusal&) {
  return false;  // the job has other shards
}

/// What `read` accepts, it accepts again as `write` writes it.
template <class Read, class Write>
auto read_twice(const Json& document, Read read, Write write) {
  auto value = accepted([&] { return read(Field(document, "file")); });
  if (value) {
    const Json written = parse_json(write(*value), "written");
    (void)read(Field(written, "written"));
  }
  return value;
}

template <class Read>
bool trials(const Json& document, Read read) {
  const auto stored = read_twice(document, read, [](const auto& value) { return format_trials(value); });
  if (stored) require(t4_results(*stored).contains("results"), "trials can be exported");
  return stored.has_value();
}

bool run(const Json& document) {
  return read_twice(document, read_observation, [](const auto& value) { return format_json(json_of(value)); })
      .has_value();
}

}  // namespace

bool fuzz::profile(std::string_view input) {
  const auto document = accepted([&] { return parse_json(std::string(input), "file"); });
  if (!document) return false;
  if (document->contains("shard")) return shard(*document);
  if (document->contains("imported")) return trials(*document, read_imported_trials);
  if (document->contains("trials")) return trials(*document, read_measured_trials);
  return document->contains("program") ? run(*document) : whole_profile(*document);
}

}  // namespace autotune
