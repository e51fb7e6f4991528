// A spec's formulas: the grid, shared memory and arguments of a setting at a size.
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

  /// `blocks_per_sm` sizes the cap. With 0, there is none.
  [[nodiscard]] PlannedLaunch place(const KernelConfig& config, const Values& size, int blocks_per_sm) const;

  /// The first clause of "where" that is false, or empty. Needs no compile, so with a cap it leaves out the
  /// clauses on the grid; `place` has those. Throws BadInput if one cannot be evaluated.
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

/// Where `failure` ends with why one of the rule's expressions has no value: that reason, after the
/// expression and its variables. Otherwise empty.
std::string quote_failure(const LaunchRule& rule, const detail::Variables& variables,
                          std::string_view failure);

}  // namespace autotune
