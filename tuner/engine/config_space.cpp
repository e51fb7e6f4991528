#include "engine/config_space.hpp"

#include <algorithm>

#include "core/occupancy.hpp"
#include "profile/profile.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using List = std::vector<std::int64_t>;

// A point is the block's three sides, the waves, the carveout and the register limit, then the parameters.
constexpr std::size_t first_param = 6;

List default_sides(int axis, int rank) {
  if (axis >= rank) return {1};
  List sides;
  if (rank == 1) {
    for (int side = warp_size; side <= max_threads_per_block; side += warp_size) sides.push_back(side);
  } else {
    for (int side = 1; side <= (axis == 2 ? max_block_z : max_threads_per_block); side *= 2)
      sides.push_back(side);
  }
  return sides;
}

List default_waves(const Spec& spec, const KernelInfo* baseline) {
  if (spec.rule.cooperative || !spec.can_cap_grid()) return {spec.baseline.waves};
  // A kernel that never reads gridDim has no stride loop, unless an argument tells it the grid.
  const bool is_told = std::ranges::any_of(spec.arguments, [](const Argument& argument) {
    return argument.kind == Argument::Kind::structure || mentions(argument.value, "grid_x");
  });
  return baseline == nullptr || baseline->blocks.reads_grid_size || is_told || !spec.alternatives.empty()
             ? List{0, 1, 2, 4, 16}
             : List{0};
}

std::vector<Parameter> parameters_of(const Spec& spec, const KernelInfo* baseline) {
  std::vector<Parameter> parameters;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name = std::string("block_") + static_cast<char>('x' + axis);
    const List& given = spec.block.at(axis);
    parameters.push_back(
        {name, given.empty() ? default_sides(axis, spec.block_rank) : given,
         spec.picks_function(name) ? Parameter::Kind::template_argument : Parameter::Kind::launch});
  }
  parameters.push_back({"waves", spec.waves.empty() ? default_waves(spec, baseline) : spec.waves});
  parameters.push_back({"carveout", spec.carveout.empty() ? List{spec.baseline.carveout} : spec.carveout});
  parameters.push_back({"max_registers",
                        spec.max_registers.empty() ? List{spec.baseline.max_registers} : spec.max_registers,
                        Parameter::Kind::register_limit});
  parameters.insert(parameters.end(), spec.params.begin(), spec.params.end());
  return parameters;
}

/// Rules out the absurd blocks that combining sides produces. A block that the spec asks for stays, so that
/// the report can explain its failure.
bool is_sensible(const Spec& spec, Dims block) {
  if (spec.block_rank == 1) return true;
  const bool has_default_side = std::any_of(spec.block.begin(), spec.block.begin() + spec.block_rank,
                                            [](const List& sides) { return sides.empty(); });
  return block.volume() <= max_threads_per_block && (!has_default_side || block.volume() >= warp_size);
}

/// Whether the block has the sides that the kernel's code assumes. A side that the spec lists always passes.
/// So does any block of another function, since the analysis is of the baseline's.
bool is_within_ties(const Spec& spec, const BlockAnalysis& blocks, const KernelConfig& config) {
  if (!same_function(spec.rule, config, spec.baseline)) return true;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const unsigned side = sides_of(config.block).at(axis);
    if (!spec.block.at(axis).empty() || side == sides_of(spec.baseline.block).at(axis)) continue;
    if (blocks.tied_sides.at(axis) != 0 || side > blocks.longest_sides.at(axis)) return false;
  }
  return true;
}

}  // namespace

Point point_of(const KernelConfig& config) {
  Point point{config.block.x, config.block.y,  config.block.z,
              config.waves,   config.carveout, config.max_registers};
  for (const NamedValue& param : config.params) point.push_back(param.value);
  return point;
}

KernelConfig config_of(const Spec& spec, const Point& point) {
  const auto side = [&](std::size_t axis) { return static_cast<unsigned>(point[axis]); };
  KernelConfig config{{side(0), side(1), side(2)},
                      static_cast<int>(point[3]),
                      static_cast<int>(point[4]),
                      static_cast<int>(point[5]),
                      spec.baseline.params};
  for (std::size_t i = 0; i < config.params.size(); ++i)
    config.params[i] = spec.params[i].with(point[first_param + i]);
  return config;
}

bool is_in_space(const Spec& spec, const Space& space, const KernelConfig& config) {
  return names_of(config.params) == names_of(spec.baseline.params) && space.contains(point_of(config));
}

bool is_listed(const Spec& spec, const KernelConfig& config) {
  std::vector<List> lists{spec.block[0], spec.block[1], spec.block[2],
                          spec.waves,    spec.carveout, spec.max_registers};
  for (const Parameter& parameter : spec.params) lists.push_back(parameter.values);
  const Point point = point_of(config);
  const Point baseline = point_of(spec.baseline);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    if (!lists[i].empty() && point.at(i) != baseline[i] && std::ranges::count(lists[i], point[i]) == 0)
      return false;
  }
  return true;
}

std::int64_t shared_allowance(const Spec& spec, const SpecFormulas& spec_formulas, const Values& size,
                              const KernelInfo& baseline) {
  const std::int64_t dynamic = spec_formulas.place(spec.baseline, size, 0).launch.shared_bytes;
  const std::int64_t fixed = baseline.resources.static_shared_bytes;
  if (spec.max_shared_bytes > 0) return std::max(spec.max_shared_bytes, dynamic) + fixed;
  // A baseline that is over the limit shows that the launch site opts in.
  return dynamic + fixed > shared_bytes_without_opt_in ? INT64_MAX : shared_bytes_without_opt_in;
}

Space space_of(const Spec& spec, const SpecFormulas& spec_formulas, const Gpu& gpu, const Values& size,
               const KernelInfo* baseline) {
  Space space{parameters_of(spec, baseline)};
  const bool has_uncapped = std::ranges::count(space.parameters[3].values, 0) > 0;
  space.admits = [&spec, &spec_formulas, &gpu, size, baseline, has_uncapped](const Point& point) {
    const KernelConfig config = config_of(spec, point);
    if (!is_sensible(spec, config.block) || !spec_formulas.violated(config, size).empty()) return false;
    if (baseline != nullptr && !is_within_ties(spec, baseline->blocks, config)) return false;
    if (config.waves == 0 || !has_uncapped || baseline == nullptr) return true;

    // A cap that does not shrink the grid would repeat the uncapped launch.
    const Launch uncapped = spec_formulas.place(config, size, 0).launch;
    int blocks_per_sm = 1;
    if (same_function(spec.rule, config, spec.baseline)) {
      blocks_per_sm =
          occupancy_of(gpu, baseline->resources, config.block, uncapped.shared_bytes, config.carveout)
              .blocks_per_sm;
    }
    return spec_formulas.place(config, size, blocks_per_sm).launch.grid != uncapped.grid;
  };
  return space;
}

}  // namespace autotune
