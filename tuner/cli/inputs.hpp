// What the flags that several commands share come to: kernels, sizes, a GPU and profiles.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "jobs/source_kernel.hpp"
#include "support/json.hpp"

namespace autotune::cli {

class Inputs {
 public:
  explicit Inputs(const Options& options) : options_(options) {}

  /// One for each variant of --kernel, --source, --spec or --all. Only --source needs `gpu`, to compile for.
  std::deque<SourceKernel>& kernels(const Gpu& gpu);
  /// The same, where a command takes only one.
  SourceKernel& kernel(const Gpu& gpu);

  /// The spec that --source comes to, with --size, --arg and --set applied.
  Json guessed_spec(const Gpu& gpu);

  /// --size, else the spec's.
  [[nodiscard]] std::vector<Values> sizes(const Spec& spec) const;

  /// The kernel's entries, fresh and stale.
  SourceKernel::Stored stored(const SourceKernel& kernel, const Spec& resolved);
  const ProfileFolder& own_profiles();
  const ProfileFolder& installed_profiles();
  /// Throws BadInput if a profile or an entry of the user's has been left out with a warning.
  void require_undamaged() const;
  /// Makes the next question read the user's folder again.
  void forget_profiles() { own_.reset(); }

  Compilers& compilers();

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

/// The names of the built-in kernels, and the spec of one.
std::vector<std::string> built_in_names(const Installation& installation);
fs::path built_in_spec(const Installation& installation, const std::string& name);

/// --budget, else the spec's.
Budget budget_of(const Options& options, const Spec& spec);

/// --gpu, else the GPU that is present as --device, else nothing.
std::optional<Gpu> chosen_gpu(const Options& options);

/// Warns if --profiles names no folder. It is no error, since a project builds before its first tuning.
void warn_of_missing_profiles(const Options& options);

/// What is reasoned about when there is no GPU and none was named.
Gpu default_gpu();

/// "saxpy on NVIDIA H200 is stale: saxpy.cu changed".
std::string describe_stale(const std::string& name, const SourceKernel::Stale& stale);

}  // namespace autotune::cli
