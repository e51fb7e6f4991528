#include "engine/config_walk.hpp"

#include <algorithm>

#include "engine/config_space.hpp"

namespace autotune {
namespace {

/// Walks the space depth first, and skips a subtree as soon as a condition on the parameters so far is false.
/// Space::admits still decides on each complete config.
class Walk {
 public:
  Walk(const Spec& spec, const Space& space, const std::function<void(const Point&)>& visit)
      : space_(space),
        visit_(visit),
        formulas_(spec.rule.scope(spec.tuning_variables())),
        point_(space.parameters.size()) {
    const std::vector<std::string>& scope = formulas_.scope();
    for (const Parameter& parameter : space.parameters) {
      const auto found = std::ranges::find(scope, parameter.name);
      levels_.push_back({found == scope.end() ? -1 : static_cast<int>(found - scope.begin())});
    }
    for (const std::string& clause : spec.where) {
      const int root = formulas_.add(clause);
      const auto cost = 1 + std::ssize(clause) / 16;
      leaf_cost_ += cost;
      if (reads_more_than_parameters(root)) continue;
      auto last = levels_.end() - 1;
      while (last != levels_.begin() && (last->slot < 0 || !formulas_.reads(root, last->slot, 1))) --last;
      last->conditions.push_back(root);
      last->cost += cost;
    }
  }

  bool from(std::size_t parameter) {
    if (parameter == levels_.size()) {
      work_left_ -= leaf_cost_;
      if (space_.admits(point_)) visit_(point_);
      return true;
    }
    const Level& level = levels_[parameter];
    for (const std::int64_t value : space_.parameters[parameter].values) {
      work_left_ -= level.cost;
      if (work_left_ < 0) return false;
      point_[parameter] = value;
      if (level.slot >= 0) variables_.at(level.slot) = value;
      if (std::ranges::any_of(level.conditions, [&](int root) { return is_false(root); })) continue;
      if (!from(parameter + 1)) return false;
    }
    return true;
  }

 private:
  struct Level {
    int slot;                     // -1: no expression can read this parameter
    std::vector<int> conditions;  // those that read no later parameter
    std::int64_t cost = 1;
  };

  [[nodiscard]] bool reads_more_than_parameters(int root) const {
    for (int variable = 0; variable < detail::max_variables; ++variable) {
      if (formulas_.reads(root, variable, 1) && std::ranges::count(levels_, variable, &Level::slot) == 0)
        return true;
    }
    return false;
  }

  [[nodiscard]] bool is_false(int root) const {
    detail::FormulaEvaluator evaluator(formulas_.nodes().data(), variables_.data());
    return evaluator(root) == 0 && evaluator.error() == nullptr;
  }

  const Space& space_;
  const std::function<void(const Point&)>& visit_;
  Formulas formulas_;
  std::vector<Level> levels_;
  Point point_;
  detail::Variables variables_{};
  std::int64_t leaf_cost_ = 16;
  std::int64_t work_left_ = 50000000;
};

}  // namespace

bool for_each_config(const Spec& spec, const std::function<void(const Point&)>& visit) {
  const SpecFormulas spec_formulas(spec, 1);
  const Gpu gpu;
  const Space space = space_of(spec, spec_formulas, gpu, spec.sizes.front(), nullptr);
  return Walk(spec, space, visit).from(0);
}

}  // namespace autotune
