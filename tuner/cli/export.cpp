#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/architectures.hpp"
#include "interop/t4_export.hpp"
#include "profile/profile_builds.hpp"
#include "profile/profile_json.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// One kernel on one GPU at one size, which is what a T4 file holds.
struct Choice {
  const StoredTrials* measured = nullptr;
  const ImportedTrials* imported = nullptr;

  [[nodiscard]] const std::string& kernel() const {
    return measured != nullptr ? measured->kernel : imported->space.kernel;
  }
  [[nodiscard]] const std::string& device() const {
    return measured != nullptr ? measured->gpu.name : imported->space.device;
  }

  [[nodiscard]] std::string label() const {
    return fmt::format("{}{}{}", kernel(), device().empty() ? "" : " on " + device(),
                       measured != nullptr ? fmt::format(" at {}", to_string(measured->report.size))
                                           : fmt::format(", imported from {}", imported->source));
  }
};

std::string listing(const std::vector<Choice>& choices) {
  std::string text;
  for (const Choice& choice : choices) text += fmt::format("\n  {}", choice.label());
  return text;
}

// Each of these scores how well a choice matches a flag's value. 0 is no match.

int fit_kernel(const Choice& choice, const std::string& name) {
  if (choice.kernel() == name) return 2;
  return choice.kernel().starts_with(name + '.') ||
                 (choice.imported != nullptr && choice.imported->source == name)
             ? 1
             : 0;
}

bool is_measured_on(const Choice& choice, const std::string& name) {
  try {
    return choice.measured != nullptr && is_described_by(choice.measured->gpu, describe_gpu(name));
  } catch (const BadInput&) {
    return false;  // it may still be a part of a device's name
  }
}

int fit_gpu(const Choice& choice, const std::string& name) {
  const std::string device = lower_case(choice.device());
  if (device == lower_case(name) || is_measured_on(choice, name)) return 2;
  return mentions(device, lower_case(name)) ? 1 : 0;
}

int fit_size(const Choice& choice, const std::string& text) {
  const Values wanted = parse_size(text);
  if (choice.measured == nullptr) return 0;
  const Values& size = choice.measured->report.size;
  const auto is_there = [&](const NamedValue& given) {
    return given.name.empty() ? !size.empty() && size.front().value == given.value
                              : value_of(size, given.name) == given.value;
  };
  return std::ranges::all_of(wanted, is_there) ? 1 : 0;
}

/// Keeps the choices that match best.
void narrow(std::vector<Choice>& choices, std::string_view flag, const std::string& value,
            int (*fit)(const Choice&, const std::string&)) {
  if (value.empty()) return;
  int best = 0;
  for (const Choice& choice : choices) best = std::max(best, fit(choice, value));
  if (best == 0)
    throw BadInput("no stored trials fit {} {}; these are left:{}", flag, value, listing(choices));
  std::erase_if(choices, [&](const Choice& choice) { return fit(choice, value) < best; });
}

Choice choose(const TrialsFolder& stored, const Options& options) {
  std::vector<Choice> choices;
  choices.reserve(stored.measured.size() + stored.imported.size());
  for (const StoredTrials& trials : stored.measured) choices.push_back({&trials, nullptr});
  for (const ImportedTrials& trials : stored.imported) choices.push_back({nullptr, &trials});
  if (choices.empty()) {
    throw BadInput("no trials are stored in {}; `autotune tune` and `autotune import` store them",
                   profile_folder(options.profiles).string());
  }
  narrow(choices, "--kernel", options.kernel, fit_kernel);
  narrow(choices, "--gpu", options.gpu, fit_gpu);
  narrow(choices, "--size", options.sizes.empty() ? "" : options.sizes.front(), fit_size);
  if (choices.size() > 1) {
    throw BadInput(
        "a T4 file holds one kernel on one GPU at one size; choose with --kernel (which also takes the name "
        "of an imported file), --gpu or --size:{}",
        listing(choices));
  }
  return choices.front();
}

}  // namespace

int export_trials(const Options& options) {
  if (options.sizes.size() > 1) throw BadInput("a T4 file holds one size; give --size once");
  const fs::path folder = profile_folder(options.profiles);
  TrialsFolder stored = load_trials(folder, warn);
  keep_one_build(stored.measured, ProfileFolder(folder, warn), options.build);
  if (!options.build.empty()) {
    if (stored.measured.empty())
      throw BadInput("no trials are of the build '{}'; `autotune show` lists the ids", options.build);
    stored.imported.clear();
  }
  const Choice choice = choose(stored, options);
  const Json document =
      choice.measured != nullptr ? t4_results(*choice.measured) : t4_results(*choice.imported);
  const std::size_t count = document["results"].size();

  if (options.output.empty()) {
    print_json(document);
  } else {
    require_safe_to_overwrite(options.output, profile_format_version);
    replace_file(options.output, format_json(document));
    if (options.json)
      print_json({{"file", options.output}, {"configs", count}, {"metadata", document["metadata"]}});
  }
  note(fmt::format("Exported {} config{} of {}{}.", count, count == 1 ? "" : "s", choice.label(),
                   choice.imported != nullptr ? " and unverified" : ""));
  if (choice.measured != nullptr && count < choice.measured->report.trials.size())
    note(fmt::format("Left out {} that never got a time.", choice.measured->report.trials.size() - count));
  return 0;
}

}  // namespace autotune::cli
