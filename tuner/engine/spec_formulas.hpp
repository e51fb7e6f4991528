// Evaluates a spec's expressions: the grid, shared memory and arguments of a config at a size.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/backend.hpp"
#include "core/launch_rule.hpp"
#include "core/spec.hpp"
#include "engine/planned_launch.hpp"

namespace autotune {

class SpecFormulas {
 public:
  SpecFormulas(const Spec& spec, int sm_count);

  /// Computes the grid and the shared memory. `blocks_per_sm` sets the size of a wave; 0 leaves the grid
  /// uncapped.
  [[nodiscard]] PlannedLaunch place(const KernelConfig& config, const Values& size, int blocks_per_sm) const;

  /// Returns the first false clause of "where", or an empty string. It needs no compile, so for a capped grid
  /// it leaves the clauses on the grid to `place`. Throws BadInput if a clause cannot be evaluated.
  [[nodiscard]] std::string violated(const KernelConfig& config, const Values& size) const;

  /// Throws BadInput for an argument that its type cannot hold.
  [[nodiscard]] KernelCall call(const PlannedLaunch& planned) const;
  [[nodiscard]] Workload workload(const PlannedLaunch& baseline, std::uint64_t seed) const;

 private:
  void add_formulas(const std::vector<Argument>& arguments);
  [[nodiscard]] detail::Variables variables_at(const KernelConfig& config, const Values& size) const;
  [[nodiscard]] std::int64_t evaluate(const std::string& text, const detail::Variables& variables) const;
  void pack(const Argument& argument, const detail::Variables& variables, PackedArgument& parameter) const;

  const Spec& spec_;
  int sm_count_;
  CompiledRule rule_;  // without conditions, which are checked here to tell them apart
  Formulas formulas_;
  std::map<std::string, int> roots_;
};

/// The bytes of an argument, as a C++ compiler lays it out.
std::size_t size_of(const Argument& argument);

/// A number, a pointer or a handle in an argument, where the spec's layout puts it.
struct PlacedField {
  Argument argument;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

/// The fields of a struct and of the structs within it. Any other argument is its own only field.
std::vector<PlacedField> flatten(const Argument& argument);

/// Returns a clause of "where" without the test of the kernel that it starts with if several kernels race.
std::string_view as_written(const Spec& spec, std::string_view clause);

/// If `failure` comes from evaluating one of the rule's expressions, returns a fuller message with that
/// expression and its variables. Otherwise returns an empty string.
std::string quote_failure(const LaunchRule& rule, const detail::Variables& variables,
                          std::string_view failure);

}  // namespace autotune
