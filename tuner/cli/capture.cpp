#include "capture/capture_file.hpp"
#include "capture/run/choice.hpp"
#include "cli/output.hpp"
#include "cli/watched_program.hpp"
#include "output/observed_text.hpp"
#include "output/table.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

/// Saves a kernel's capture, and returns its entry for --json. A failure must not change the exit status.
Json keep_capture(const WatchedProgram& program, const ObservedKernel& kernel, const fs::path& parent) {
  Json entry{{"name", kernel.name}, {"symbol", kernel.symbol}};
  try {
    const std::optional<Capture> capture = program.capture_of(kernel);
    if (!capture) throw Refusal("{}", why_not_captured(kernel));
    entry.update({{"folder", save_capture(*capture, parent).string()},
                  {"site", capture->launches.front().site},
                  {"launches", capture->launches.size()},
                  {"bytes", capture->launches.front().bytes()}});
  } catch (const Error& error) {
    entry["reason"] = error.what();
  }
  return entry;
}

std::string describe_entry(const Json& entry) {
  const std::string name = short_kernel_name(entry["name"].get<std::string>(), 64);
  if (!entry.contains("folder"))
    return fmt::format("{} was not captured: {}", name, entry["reason"].get<std::string>());
  const std::size_t launches = entry["launches"];
  return fmt::format("Captured {} at {}, {} of GPU time, in {}: {} launch{}, {}", name,
                     entry["site"].get<std::string>(), format_percent(entry["share"], 0),
                     entry["folder"].get<std::string>(), launches, launches == 1 ? "" : "es",
                     format_bytes(entry["bytes"]));
}

ExitStatus capture_and_report(const Options& options) {
  WatchedProgram program(options, true);
  const fs::path parent = options.output.empty() ? "captures" : options.output;
  const TemporaryFolder staging(parent);
  Observation seen = program.run(staging.path());
  exit_on_interrupt("the captures that were named above are whole");

  // The program keeps its stdout, so all of this goes to stderr.
  Json entries = Json::array();
  for (ObservedKernel& kernel : seen.kernels) {
    if (!program.wants(seen, kernel)) continue;
    Json& entry = entries.emplace_back(keep_capture(program, kernel, parent));
    entry["share"] = seen.share(kernel.total_us);
    if (!options.json) note(describe_entry(entry));
    kernel.tuning.reset();
  }
  (void)program.store(seen);
  if (!options.attached.empty()) print_json(entries);
  if (options.json) {
    note(format_json({{"captures", entries}, {"warnings", seen.warnings}}));
    return program.ending();
  }
  program.explain(seen);
  if (entries.empty() && !seen.kernels.empty() && options.kernel.empty())
    note("autotune: no kernel of the program's own ran; to capture a library's, name it with --kernel");
  return program.ending();
}

}  // namespace

int capture(const Options& options) { return end_like(capture_and_report(options)); }

}  // namespace autotune::cli
