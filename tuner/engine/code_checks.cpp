#include "engine/code_checks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/argument_uses.hpp"
#include "analysis/block_analysis.hpp"
#include "analysis/block_ties.hpp"
#include "analysis/coverage.hpp"
#include "core/verdict.hpp"
#include "engine/traced_call.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Why the spec does not give the handle that the kernel expects, or empty.
std::string handle_mismatch(const Spec& spec, const PackedArgument& parameter,
                            const analysis::ArgumentUse& use) {
  const bool is_surface = use.surface_access != nullptr;
  const analysis::Instruction* access = is_surface ? use.surface_access : use.texture_access;
  if (access == nullptr) return {};
  const char* kind = is_surface ? "surface" : "texture";
  const bool is_linear = analysis::is_tex1d_fetch(*access);
  const analysis::ArrayGeometry geometry = analysis::geometry_of(*access);
  if (access->name.find("cube") != std::string::npos)
    return "a cube map, which a spec cannot describe; tune a capture instead";
  const auto given = std::ranges::find(parameter.references, use.offset, &PackedArgument::Reference::at);
  if (given == parameter.references.end() ||
      given->kind != (is_surface ? Argument::Kind::surface : Argument::Kind::texture))
    return fmt::format("a {0}; give it a \"type\", a \"{1}\" and \"{0}\": true", kind,
                       is_linear ? "count" : "shape");

  const Buffer& buffer = spec.buffers[given->buffer];
  const analysis::ArrayGeometry described{static_cast<int>(buffer.texture.shape.size()),
                                          buffer.texture.is_layered};
  if (is_linear && described.axes > 0)
    return "a texture over linear memory; give it a \"count\" in place of its \"shape\"";
  if (!is_linear && geometry.axes > 0 && geometry != described) {
    return fmt::format(
        "a {} over a CUDA array ({}); give it a \"shape\" of {} sides{}", kind, access->name, geometry.axes,
        geometry.is_layered ? ", the last of which counts the layers, and \"layered\": true" : "");
  }
  if (is_surface || geometry.axes == 0) return {};
  if (use.texture_channels > buffer.lanes)
    return fmt::format("a texture of {} channels; give it a \"type\" such as float{}", use.texture_channels,
                       use.texture_channels > 2 ? 4 : 2);
  const bool gives_floats = info(buffer.element).is_float() || buffer.texture.reads_normalized_floats;
  if (gives_floats != access->type.is_integer()) return {};
  return fmt::format("a texture of {}, and the spec gives {}; change its \"type\" or its \"read\"",
                     gives_floats ? "integers" : "floats", info(buffer.element).name);
}

class BaselineCheck {
 public:
  BaselineCheck(const LaunchPlanner& planner, const TracedCall& traced, const Values& size)
      : planner_(planner), spec_(planner.spec), traced_(traced), size_(size) {}

  void check_handles() const {
    for (const analysis::ArgumentUse& use : analysis::find_argument_uses(traced_.tracer.code())) {
      if (use.parameter >= traced_.call.parameters.size()) continue;
      const std::string why = handle_mismatch(spec_, traced_.call.parameters[use.parameter], use);
      if (!why.empty())
        throw BadInput("{} uses '{}' as {}", spec_.kernel, spec_.arguments[use.parameter].name, why);
    }
  }

  void check_ties() const {
    const BlockAnalysis& blocks = planner_.kernel().blocks;
    if (blocks.freedom == BlockFreedom::any) return;
    Dims suggested = traced_.call.block;
    for (int axis = 0; axis < 3; ++axis) {
      const auto tie = analysis::find_index_tie(traced_.tracer, traced_.launch, axis);
      if (tie && (tie->is_certain || !spec_.baseline_block_given))
        suggested = with_side(suggested, axis, tie->side);
    }
    suggested = traced_.tracer.code().required_block.value_or(suggested);
    if (suggested != traced_.call.block)
      refuse(fmt::format("is outside the kernel's tie to a block of {}", to_string(suggested)),
             baseline_of(suggested));

    const std::string overrun = traced_.shared_overrun();
    if (overrun.empty()) return;
    for (int axis = 0; axis < 3; ++axis)
      suggested =
          with_side(suggested, axis, std::min(sides_of(suggested).at(axis), blocks.longest_sides.at(axis)));
    refuse(overrun, suggested != traced_.call.block
                        ? baseline_of(suggested)
                        : "more \"shared_bytes\", a smaller block or other arguments");
  }

  void check_coverage(int axis) const {
    // A program may work on a part of a buffer, or launch idle blocks.
    if (spec_.rule.is_given_by_program(axis)) return;
    const auto extent = static_cast<std::size_t>(axis);
    const std::int64_t side = sides_of(traced_.call.block).at(axis);
    const std::int64_t launched = side * sides_of(traced_.call.grid).at(axis);
    const auto follows = [&](const std::string& size) { return mentions(spec_.rule.extent[extent], size); };
    // A grid that is sized for the GPU, not for the problem, is meant to have idle threads at small sizes.
    if (extent < spec_.rule.extent.size() && std::ranges::any_of(spec_.rule.axes, follows)) {
      if (const auto needed = analysis::find_surplus(traced_.tracer, traced_.launch, axis)) {
        refuse(fmt::format("launches {} threads along {}, and only {} have work", launched, axis_name(axis),
                           *needed),
               extent_of(axis, *needed, launched));
      }
    }
    const auto buffer =
        analysis::find_unwritten_buffer(traced_.tracer, traced_.launch, axis, traced_.buffer_bytes);
    if (!buffer || *buffer >= spec_.buffers.size() || !spec_.buffers[*buffer].is_compared()) return;
    const auto is_work = [](const analysis::TracedAccess& access) {
      return access.is_per_block && access.writes && !access.is_shared;
    };
    const auto work = analysis::find_work_extent(traced_.tracer, traced_.launch, axis, is_work);
    refuse(fmt::format("leaves part of '{}' unwritten, because its {} threads along {} are too few",
                       spec_.buffers[*buffer].name, launched, axis_name(axis)),
           work && work->threads ? extent_of(axis, *work->threads, launched)
                                 : "a larger grid, or a smaller \"count\"");
  }

 private:
  [[noreturn]] void refuse(const std::string& fault, const std::string& suggestion) const {
    if (const std::string what = beyond_32_bits(spec_.buffers, traced_.call); !what.empty()) {
      throw BadInput(
          "the baseline of {} ({}) {} at {}.\nThere, {}, so a 32-bit index overflows; compute it in size_t. "
          "Otherwise the code suggests {}.",
          spec_.name, to_string(spec_.baseline), fault, to_string(size_), what, suggestion);
    }
    throw BadInput("the baseline of {} ({}) {} at {}.\nThe code suggests {}.", spec_.name,
                   to_string(spec_.baseline), fault, to_string(size_), suggestion);
  }

  [[nodiscard]] static std::string baseline_of(Dims block) {
    std::string text = fmt::format("\"block_x\": {}", block.x);
    if (block.volume() > block.x) text += fmt::format(", \"block_y\": {}", block.y);
    if (block.z > 1) text += fmt::format(", \"block_z\": {}", block.z);
    return fmt::format("\"baseline\": {{{}}}", text);
  }

  /// Says how many threads an axis needs, and gives the formula if it is a whole multiple or fraction of the
  /// spec's.
  [[nodiscard]] std::string extent_of(int axis, std::int64_t needed, std::int64_t launched) const {
    std::string text = fmt::format("{} threads along {}", needed, axis_name(axis));
    const double ratio =
        static_cast<double>(std::max(needed, launched)) / static_cast<double>(std::min(needed, launched));
    if (std::cmp_greater_equal(axis, spec_.rule.extent.size()) || ratio < 1.9 ||
        std::abs(ratio / std::round(ratio) - 1) > 0.02)
      return text;
    const std::string& formula = spec_.rule.extent[static_cast<std::size_t>(axis)];
    if (std::ranges::none_of(spec_.rule.axes,
                             [&](const std::string& size) { return mentions(formula, size); }))
      return text;
    return fmt::format("{}: \"{}\" in \"{}\"", text,
                       needed < launched ? fmt::format("ceil_div({}, {:.0f})", formula, ratio)
                                         : fmt::format("({}) * {:.0f}", formula, ratio),
                       spec_.rule.counts_threads ? "threads" : "grid");
  }

  const LaunchPlanner& planner_;
  const Spec& spec_;
  const TracedCall& traced_;
  const Values& size_;
};

}  // namespace

void check_baseline_against_code(LaunchPlanner& planner, const Values& size) {
  const PlannedLaunch baseline = planner.plan(planner.spec.baseline, size);
  const analysis::KernelCode* code = planner.code(*baseline.function);
  if (code == nullptr) return;
  const TracedCall traced(planner, *code, baseline);
  const BaselineCheck check(planner, traced, size);
  check.check_handles();
  check.check_ties();
  for (int axis = 0; axis < planner.kernel().blocks.block_rank; ++axis) check.check_coverage(axis);
}

void check_baseline_block(LaunchPlanner& planner, const Values& size) {
  const PlannedLaunch baseline = planner.plan(planner.spec.baseline, size);
  const analysis::KernelCode* code = baseline.ok() ? planner.code(*baseline.function) : nullptr;
  if (code != nullptr) BaselineCheck(planner, TracedCall(planner, *code, baseline), size).check_ties();
}

std::string find_memory_fault(LaunchPlanner& planner, const PlannedLaunch& candidate,
                              const PlannedLaunch& baseline) {
  const analysis::KernelCode* code = planner.code(*candidate.function);
  const analysis::KernelCode* baseline_code = planner.code(*baseline.function);
  if (code == nullptr || baseline_code == nullptr) return {};
  const TracedCall own(planner, *code, candidate);
  const TracedCall usual(planner, *baseline_code, baseline);
  if (const std::string overrun = own.shared_overrun(); !overrun.empty() && usual.shared_overrun().empty())
    return "it " + overrun;

  const auto stray = analysis::find_stray_access(own.tracer, own.launch, own.buffer_bytes);
  if (!stray || analysis::find_stray_access(usual.tracer, usual.launch, usual.buffer_bytes)) return {};
  const Buffer& buffer = planner.spec.buffers[stray->target];
  return fmt::format("it {} out of bounds at {}[{}]", stray->writes ? "writes" : "reads", buffer.name,
                     stray->offset.value() / static_cast<std::int64_t>(info(buffer.element).bytes));
}

}  // namespace autotune
