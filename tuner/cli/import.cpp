#include <algorithm>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "interop/gzip.hpp"
#include "interop/recorded_file.hpp"
#include "interop/t1_import.hpp"
#include "profile/trials_file.hpp"
#include "spec/spec_file.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// Returns nothing if `text` is some other kind of file.
std::optional<Json> t1_description(const std::string& text, const fs::path& file) {
  const bool names_key = text.find("\"ConfigurationSpace\"") != std::string::npos;
  if (text.size() > max_spec_bytes) {
    if (!names_key) return std::nullopt;
    throw BadInput("{} holds more than {}, the limit for a T1 description", file.string(),
                   format_bytes(max_spec_bytes));
  }
  try {
    Json document = parse_json(text, file.string());
    if (document.contains("ConfigurationSpace") || document.contains("KernelSpecification")) return document;
  } catch (const BadInput&) {
    if (names_key) throw;  // Otherwise it may be a Kernel Tuner cache, which need not be valid JSON.
  }
  return std::nullopt;
}

void import_description(const Options& options, const Json& description, const fs::path& file) {
  if (!options.kernel.empty() && !is_identifier(options.kernel))
    throw BadInput("--kernel: a spec's name has only letters, digits and underscores, unlike '{}'",
                   options.kernel);
  const fs::path output = options.output;
  const fs::path folder = output.empty() ? fs::current_path() : fs::absolute(output).parent_path();
  const T1Import made = import_t1(description, file, folder, options.kernel);
  if (!output.empty()) {
    for (const fs::path& input : {file, folder / made.spec["source"].get<std::string>()}) {
      if (std::error_code absent; fs::equivalent(output, input, absent))
        throw BadInput("the spec would replace {}; give -o another file", output.string());
    }
    require_safe_to_overwrite(output, spec_format_version);
    replace_file(output, format_json(made.spec));
  }

  if (options.json) {
    print_json({{"spec", made.spec},
                {"configs", made.configs ? Json(*made.configs) : Json()},
                {"not_carried", made.lost}});
  } else if (output.empty()) {
    print_json(made.spec);
  }
  if (!made.lost.empty()) note("Not carried over:");
  for (const std::string& item : made.lost) note(fmt::format("  {}", item));
  note(fmt::format("{} {}.{}", output.empty() ? "The spec has" : fmt::format("Wrote {}:", output.string()),
                   made.configs ? fmt::format("{} config{}", *made.configs, *made.configs == 1 ? "" : "s")
                                : "an uncounted space",
                   output.empty() ? " Its paths are relative to it, so save it in this folder." : ""));
}

void import_times(const Options& options, const std::string& text, const fs::path& file) {
  ImportedTrials trials{file.filename(), parse_recorded_space(text, file)};
  if (!options.output.empty()) {
    throw BadInput(
        "{} holds times, which go to the profile folder; -o is for a T1 description, and --profiles chooses "
        "the folder",
        file.string());
  }
  RecordedSpace& space = trials.space;
  if (!options.kernel.empty()) space.kernel = options.kernel;
  if (space.kernel.empty()) space.kernel = trials.source.substr(0, trials.source.find('.', 1));
  const auto [stored, stored_as] = save_import(profile_folder(options.profiles), trials);
  if (stored_as != trials.source) {
    note(fmt::format("A different import of {} is called {}, so this one is called {}.", space.kernel,
                     trials.source, stored_as));
  }

  const auto failed =
      std::ranges::count_if(space.records, [](const auto& pair) { return pair.second.status != Status::ok; });
  if (options.json) {
    print_json({{"kernel", space.kernel},
                {"device", space.device},
                {"configs", space.records.size()},
                {"failed", failed},
                {"imported_from", stored_as},
                {"verified", false},
                {"file", stored.string()}});
    return;
  }
  print(fmt::format("{}{}: imported {} config{}, of which {} failed, to {}\n", space.kernel,
                    space.device.empty() ? "" : " on " + space.device, space.records.size(),
                    space.records.size() == 1 ? "" : "s", failed, stored.string()));
  note("These times are unverified: autotune did not measure them, and no lookup uses them.");
}

}  // namespace

int import_file(const Options& options) {
  if (options.files.size() > 1)
    throw BadInput("import takes one file at a time; leave out {}", options.files[1]);
  const fs::path file = options.files.front();
  const std::string text = read_plain_or_gzipped(file);
  if (const auto description = t1_description(text, file)) {
    import_description(options, *description, file);
  } else {
    import_times(options, text, file);
  }
  return 0;
}

}  // namespace autotune::cli
