#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "capture/capture.hpp"
#include "cli/options.hpp"
#include "jobs/source_kernel.hpp"
#include "support/json.hpp"

namespace autotune::cli {

/// Turns the flags that several commands share into kernels, sizes, a GPU and profiles. A command makes one
/// from its Options and asks for what it needs. Specs, compilers and profile folders are loaded on first use
/// and then kept. It is not thread-safe.
class Inputs {
 public:
  explicit Inputs(const Options& options) : options_(options) {}

  /// Returns a kernel for each variant of --kernel, --source, --spec or --all. Only --source uses `gpu`.
  std::deque<SourceKernel>& kernels(const Gpu& gpu);
  /// Like `kernels`, for a command that takes only one.
  SourceKernel& kernel(const Gpu& gpu);

  /// Returns the spec inferred from --source, with --size, --arg and --set applied.
  Json guessed_spec(const Gpu& gpu);

  /// Returns the sizes from --size, or else the spec's.
  [[nodiscard]] std::vector<Values> sizes(const Spec& spec) const;

  /// Returns the kernel's stored profiles, fresh and stale.
  SourceKernel::Stored stored(const SourceKernel& kernel, const Spec& resolved);
  const ProfileFolder& own_profiles();
  const ProfileFolder& installed_profiles();
  /// Throws BadInput if any of the user's profiles was skipped with a warning.
  void require_undamaged() const;
  /// Makes the next call read the user's profile folder again.
  void forget_profiles() { own_.reset(); }

  Compilers& compilers();
  /// It is null if the capture must keep its function, or if there is no toolkit. Only bounds need one.
  Compilers* compilers_for(const Capture& capture);

 private:
  std::vector<Spec> specs(const Gpu& gpu);
  [[nodiscard]] std::vector<Spec> read_spec(const fs::path& file) const;
  [[nodiscard]] CompileOptions compile_options(const std::string& source) const;

  const Options& options_;
  std::optional<Compilers> compilers_;
  std::deque<SourceKernel> kernels_;
  std::optional<ProfileFolder> own_;
  std::optional<ProfileFolder> installed_;
  bool is_damaged_ = false;
};

/// These give the names of the built-in kernels, and the spec of one.
std::vector<std::string> built_in_names(const Installation& installation);
fs::path built_in_spec(const Installation& installation, const std::string& name);

/// Returns the budget from --budget, or else the spec's.
Budget budget_of(const Options& options, const Spec& spec);

/// Returns the GPU that --gpu names, or else the one at --device, if it is present.
std::optional<Gpu> chosen_gpu(const Options& options);

/// Warns if --profiles names no folder. It is no error, since a project builds before its first tuning.
void warn_of_missing_profiles(const Options& options);

/// Returns the GPU that is assumed when none is present and none was named.
Gpu default_gpu();

/// Returns text such as "saxpy on NVIDIA H200 is stale: saxpy.cu changed".
std::string describe_stale(const std::string& name, const SourceKernel::Stale& stale);

}  // namespace autotune::cli
