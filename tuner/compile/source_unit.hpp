#pragma once

#include <future>
#include <string>

#include "compile/declarations.hpp"
#include "compile/pool.hpp"
#include "compile/program_macros.hpp"
#include "compile/sources.hpp"
#include "compile/toolkit.hpp"
#include "core/spec.hpp"
#include "profile/profile.hpp"

namespace autotune {

/// A spec's source file with its headers and flags. It reads them once, and then turns any config into a
/// request for the CompilePool, or gives the fingerprint that shows whether a profile is stale. `spec` must
/// outlive it, and a compile fails if a file has been edited since it was read.
class SourceUnit {
 public:
  /// `own_headers` is the folder that holds autotune's public headers. Throws BadInput.
  SourceUnit(const Spec& spec, const Toolkit& toolkit, const std::filesystem::path& own_headers);

  [[nodiscard]] const Sources& sources() const { return sources_; }
  [[nodiscard]] const Flags& flags() const { return request_.unit.flags; }
  /// Returns the tuned macros that the build's own flags set. `flags` leaves those out.
  [[nodiscard]] MacroValues macros_in_flags() const;

  /// Returns the code that the build has for a GPU of this compute capability, if it has any.
  [[nodiscard]] std::optional<CodeTarget> find_target(int compute_capability) const;
  /// Like `find_target`, but throws BadInput if there is none.
  [[nodiscard]] CodeTarget target(const GpuModel& gpu) const;

  /// Whether the kernel may be linked with other files. Only a compile tells which.
  [[nodiscard]] bool may_link() const { return !request_.other_units.empty(); }
  /// Whether reading the source takes so long that many functions in one batch cost little more than one.
  [[nodiscard]] bool prefers_batches() const;
  /// Whether NVRTC has the options to make this target's code, and is quicker than batches would be.
  [[nodiscard]] bool may_use_nvrtc(const CodeTarget& target) const;

  /// Whether the source has `AUTOTUNE_BOUNDS` with the spec's name, and so can be given launch bounds.
  [[nodiscard]] bool takes_bounds() const;

  [[nodiscard]] BuildFingerprint fingerprint(const GpuModel& gpu, const LinkedSources& linked = {}) const;

  /// Returns a key that is equal for configs that compile to the same function.
  [[nodiscard]] std::string identity(const KernelConfig& config) const;
  /// Whether a config's block is part of its identity.
  [[nodiscard]] bool compiles_block() const { return spec_.rule.block_is_compiled; }

  std::shared_future<Compiled> compile(CompilePool& pool, const KernelConfig& config,
                                       const CodeTarget& target, Compiler compiler = Compiler::nvcc) const;

  /// Whether the config differs from the baseline only in its kernel's name, so that both can be in one file.
  [[nodiscard]] bool may_join_batch(const KernelConfig& config) const;
  /// Compiles such configs with one run of nvcc's front end for many, as compile/batch.hpp explains.
  std::vector<std::shared_future<Compiled>> compile_batch(CompilePool& pool,
                                                          const std::vector<KernelConfig>& configs,
                                                          const CodeTarget& target) const;

  /// Compiles a function's PTX again, with launch bounds. That is far quicker than compiling the source, and
  /// usually gives the same code.
  std::shared_future<Compiled> recompile_with_bounds(CompilePool& pool, const Compiled& function,
                                                     const LaunchBounds& bounds,
                                                     const CodeTarget& target) const;

  /// Returns the layout of the numbers and pointers in each of the kernel's parameters. Throws BadInput.
  std::vector<std::vector<ScalarField>> parameter_fields(CompilePool& pool, const KernelConfig& config,
                                                         const CodeTarget& target) const;

  /// Throws BadInput if the source sets a tuned macro under an #if that is taken.
  void require_tunable_macros(const CodeTarget& target) const;

  /// Throws BadInput, saying what to change, if the compile failed.
  void require(const Compiled& compiled, const KernelConfig& config) const;

 private:
  void follow_computed_includes();
  [[nodiscard]] CompileRequest request_for(const KernelConfig& config, const CodeTarget& target) const;

  const Spec& spec_;
  CompileRequest request_;  // complete but for the config and the target
  Sources sources_;
  std::map<std::string, std::string> hashes_;
  std::string contents_;
};

}  // namespace autotune
