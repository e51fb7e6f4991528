// Other tuners' files: a Kernel Tuner cache, T4 results, or a T1 description with its Python.
#include "fuzz/harnesses.hpp"
#include "interop/recorded_file.hpp"
#include "interop/t1_spec.hpp"
#include "interop/t4_export.hpp"
#include "profile/trials_file.hpp"
#include "spec/spec_file.hpp"
#include "support/files.hpp"

namespace autotune {
namespace {

using fuzz::accepted;
using fuzz::require;

bool description(std::string_view input) {
  static const TemporaryFolder folder;
  if (!fs::exists(folder.path() / "k.cu")) replace_file(folder.path() / "k.cu", "");
  const auto specs = accepted([&] {
    const Json document = parse_json(std::string(input), "T1");
    Json spec =
        spec_from_t1(Field(document, "T1"), [](std::string_view name) { return name != "unused"; }).spec;
    spec["source"] = "k.cu";
    return parse_spec(parse_json(format_json(spec), "spec"), folder.path(), "spec");
  });
  return specs.has_value();
}

bool recorded_space(std::string_view input) {
  const auto space = accepted([&] { return parse_recorded_space(input, "space"); });
  if (!space) return false;
  for (const auto& [point, record] : space->records) {
    require(point.size() == space->parameters.size(), "a config has a value for each parameter");
    require(record.status != Status::ok || record.time_us > 0, "a config that ran has a time");
  }
  const ImportedTrials imported{"space", *space};
  static const TemporaryFolder profiles;
  const auto file = accepted([&] { return save_trials(profiles.path(), imported); });
  if (!file) return false;
  require(std::get<ImportedTrials>(read_trials(*file)).space.records == space->records,
          "an import reads back");
  fs::remove(*file);
  require(parse_recorded_space(format_json(t4_results(imported)), "export").records.size() ==
              space->records.size(),
          "an export has every config");
  return true;
}

}  // namespace

bool fuzz::imports(std::string_view input) {
  return input.find("\"KernelSpecification\"") != std::string_view::npos ? description(input)
                                                                         : recorded_space(input);
}

}  // namespace autotune
