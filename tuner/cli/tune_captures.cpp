#include <algorithm>

#include "analysis/symbol_names.hpp"
#include "capture/capture_file.hpp"
#include "capture/run/choice.hpp"
#include "cli/output.hpp"
#include "cli/tune_command.hpp"

namespace autotune::cli {
namespace {

void refuse_flags_that_need_source(const Options& options) {
  const bool compiles = !options.flags.empty() || !options.include_dirs.empty() ||
                        !options.flags_file.empty() || !options.compile_commands.empty();
  for (const auto& [is_given, flag] : {std::pair(compiles, "a compiler's flag"),
                                       {!options.arguments.empty(), "--arg"},
                                       {!options.spec_overrides.empty(), "--set"},
                                       {!options.gpu.empty(), "--gpu"},
                                       {!options.shard.empty(), "--shard"},
                                       {options.all_devices, "--device all"},
                                       {options.if_needed, "--if-needed"}}) {
    if (is_given)
      throw BadInput("{} needs the kernel's source, which a capture does not hold; add --source FILE", flag);
  }
}

}  // namespace

Retuning save_winner_and_advise(CaptureJob& captured, const SizeReport& report, const Options& options) {
  Retuning advice = captured.advice(report);
  try {
    if (const auto winner = captured.keep_winner(report, profile_folder(options.profiles)))
      advice.applied_speedup = winner->speedup();
  } catch (const BadInput& error) {
    warn(fmt::format("{}; `run --apply` will not have this winner", error.what()));
  }
  return advice;
}

int tune_captures(const Options& options) {
  refuse_flags_that_need_source(options);
  std::vector<Capture> captures = open_captures(options.capture);
  std::erase_if(captures,
                [&](const Capture& capture) { return !matches(demangle(capture.symbol), options.kernel); });
  if (captures.empty()) throw BadInput("no kernel's name in {} holds '{}'", options.capture, options.kernel);

  Inputs inputs(options);
  TuneCommand run(options, inputs);
  std::optional<LockedGpu> card;
  try {
    card.emplace(run.start_worker(options.device));
  } catch (const Unavailable& error) {
    throw Unavailable("a capture can be tuned only on a GPU, and there is no usable one: {}", error.what());
  }
  run.admit(card->lock.session());
  for (const Capture& capture : captures) run.tune(capture, *card);
  return run.finish();
}

}  // namespace autotune::cli
