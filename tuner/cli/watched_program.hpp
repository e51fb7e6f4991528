#pragma once

#include <optional>
#include <vector>

#include "capture/run/request.hpp"
#include "cli/options.hpp"
#include "support/files.hpp"
#include "support/foreground.hpp"

namespace autotune::cli {

/// Runs a user's program once, with the injected library, for `run` and `capture`. With --attached it starts
/// nothing, and waits while its parent process uses that library.
///
///     WatchedProgram program(options);
///     Observation seen = program.run(folder_for_captures);
///     for (const ObservedKernel& kernel : seen.kernels) use(program.capture_of(kernel));
///     program.store(seen);
///
/// The constructor throws for whatever can be checked before the program runs.
class WatchedProgram {
 public:
  /// With `includes_frameworks`, PyTorch's and CuPy's own kernels are captured too.
  explicit WatchedProgram(const Options& options, bool includes_frameworks = false);

  /// Captures nothing if `staging` is empty. Otherwise the captures' data stays there.
  Observation run(const fs::path& staging);

  /// Whether the options choose this kernel of the run.
  [[nodiscard]] bool wants(const Observation& seen, const ObservedKernel& kernel) const;
  /// The kernel's capture, with the places of its launches looked up.
  [[nodiscard]] std::optional<Capture> capture_of(const ObservedKernel& kernel) const;

  /// Merges the run into the stored one of the same command. A failure only warns, and returns false.
  [[nodiscard]] bool store(const Observation& seen) const;
  /// Says on stderr why a run has no kernels, and prints its warnings.
  void explain(const Observation& seen) const;

  /// The stored run of the same command and the same program, as it was before this one. It may be empty.
  [[nodiscard]] const Observation& earlier() const { return request_.earlier; }
  [[nodiscard]] const fs::path& stored_file() const { return stored_; }
  [[nodiscard]] const ExitStatus& ending() const { return ending_; }

 private:
  [[nodiscard]] Observation earlier_run() const;
  [[nodiscard]] Observation with_earlier(const Observation& latest) const;

  const Options& options_;
  fs::path library_;
  Observation identity_;
  fs::path stored_;
  RunRequest request_;
  ExitStatus ending_;
  std::vector<Capture> captures_;
};

/// Writes a run. A failure only warns, since the exit status must stay the program's own.
bool save_run(const fs::path& file, const Observation& observation, const FileLock* held = nullptr);

/// Returns the program's exit status, or ends this process by the signal that ended the program.
int end_like(const ExitStatus& ending);

}  // namespace autotune::cli
