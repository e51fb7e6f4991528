#include "cluster/shard_space.hpp"

#include <algorithm>

#include "engine/config_space.hpp"

namespace autotune {
namespace {

/// Returns the indices of the parameters that pass `is_chosen` and have a value besides the baseline's.
template <class Predicate>
std::vector<std::size_t> varied(const Space& space, const Point& baseline, Predicate is_chosen) {
  std::vector<std::size_t> parameters;
  for (std::size_t k = 0; k < space.parameters.size(); ++k) {
    if (is_chosen(space.parameters[k]) && space.parameters[k].values != std::vector{baseline[k]})
      parameters.push_back(k);
  }
  return parameters;
}

}  // namespace

Space shard_space(Space space, const Spec& spec, const Part& part) {
  if (part.is_whole()) return space;
  const Point baseline = point_of(spec.baseline);
  std::vector<std::size_t> dealt =
      varied(space, baseline, [&](const Parameter& parameter) { return parameter.is_fixed_by_build(); });
  if (dealt.empty())
    dealt = varied(space, baseline, [](const Parameter& parameter) { return parameter.needs_compile(); });
  const bool has_common = !dealt.empty();
  // A `waves` cap that does not shrink the grid gives the uncapped launch, so a block's caps stay in one
  // part.
  if (dealt.empty())
    dealt = varied(space, baseline, [](const Parameter& parameter) { return parameter.name != "waves"; });

  space.admits = [=, parameters = space.parameters, admits = space.admits](const Point& point) {
    std::uint64_t number = 0;
    bool is_common = has_common;
    for (const std::size_t k : dealt) {
      const std::vector<std::int64_t>& values = parameters[k].values;
      number = number * values.size() +
               static_cast<std::uint64_t>(std::ranges::find(values, point[k]) - values.begin());
      is_common = is_common && point[k] == baseline[k];
    }
    return (is_common || part.holds(number)) && admits(point);
  };
  return space;
}

}  // namespace autotune
