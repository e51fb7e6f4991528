// The part of a spec that a lookup needs to compute a launch. LaunchRule is its text, CompiledRule its
// formulas.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include <autotune/detail/table.hpp>

#include "core/element.hpp"
#include "core/formulas.hpp"
#include "core/trial.hpp"

namespace autotune {

/// What expressions call the sides of the block.
inline constexpr std::array<const char*, 3> block_names{"block_x", "block_y", "block_z"};

/// The name of a size that is the launch's own extent along an axis, such as `threads_x` or `blocks_y`.
std::string extent_size_name(bool counts_threads, int axis);

struct LaunchRule {
  /// An integer argument that grows with the size, and so limits it.
  struct Limit {
    std::string argument;
    Element element = Element::int32;
    std::string value;

    bool operator==(const Limit&) const = default;
  };

  std::vector<std::string> axes;
  std::vector<std::string> params;
  std::vector<std::string> macros;
  bool block_is_compiled = false;  // the kernel takes the block as a template argument
  bool counts_threads = true;
  std::vector<std::string> extent;  // one to three expressions
  std::string shared_bytes = "0";
  std::vector<std::string> where;
  std::vector<Limit> limits;
  std::int64_t max_grid = 0;
  Dims cluster;
  bool cooperative = false;
  /// The `params` that reach the kernel only through its grid or its dynamic shared memory.
  std::vector<std::string> launch_params;

  bool operator==(const LaunchRule&) const = default;

  /// Whether the extent of a grid's axis is a size such as `threads_x`, for which the program gives its own
  /// launch.
  [[nodiscard]] bool is_given_by_program(int axis) const;
  [[nodiscard]] bool is_macro(const std::string& name) const;
  /// Whether the grid, the shared memory or a condition depends on this name.
  [[nodiscard]] bool reads(const std::string& name) const;
  /// The config's values of the macros.
  [[nodiscard]] Values macros_of(const KernelConfig& config) const;

  /// The names that expressions may use, by slot.
  [[nodiscard]] std::vector<std::string> scope(const std::vector<std::string>& tuning_variables = {}) const;
  /// The axes of `size`, in order. A lone value needs no name. Throws BadInput if one is missing.
  [[nodiscard]] detail::Size axis_values(const Values& size) const;
};

/// Owns what a detail::Rule points to.
class CompiledRule {
 public:
  explicit CompiledRule(const LaunchRule& rule);
  CompiledRule(const CompiledRule&) = delete;
  CompiledRule& operator=(const CompiledRule&) = delete;

  [[nodiscard]] const detail::Rule& view() const { return view_; }
  [[nodiscard]] const Formulas& formulas() const { return formulas_; }

  /// Simplifies the rule for one config. If the rule is too complex, the shortcut's limits are 0.
  [[nodiscard]] detail::Shortcut shortcut(const KernelConfig& config, std::int64_t max_shared_bytes) const;

 private:
  /// ceil_div(size[axis], divisor), or just `divisor` where axis is -1.
  struct Quotient {
    int axis;
    std::int64_t divisor;
  };
  /// A condition that a formula is at most `highest`.
  struct UpperBound {
    int condition;
    int formula;
    std::int64_t highest;
  };

  [[nodiscard]] bool is_fixed(int root) const;
  [[nodiscard]] std::optional<std::int64_t> fixed_value(int root, const detail::Variables& variables) const;
  [[nodiscard]] std::optional<Quotient> as_quotient(int root, const detail::Variables& variables) const;

  Formulas formulas_;
  std::deque<std::string> failures_;
  std::vector<detail::Condition> conditions_;
  std::vector<UpperBound> bounds_;
  detail::Rule view_{};
};

/// Returns the variables whose values a config determines.
detail::Variables variables_of(const KernelConfig& config);

}  // namespace autotune
