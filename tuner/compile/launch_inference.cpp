#include "compile/launch_inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "analysis/block_analysis.hpp"
#include "core/launch_rule.hpp"
#include "spec/open_fields.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using analysis::FittedFormula;
using analysis::InferredShape;

void add_extent(const BlockAnalysis& blocks, const InferredShape& shape, Json& spec) {
  const bool counts_threads = blocks.block_rank >= blocks.thread_rank &&
                              std::ranges::all_of(shape.axes, &InferredShape::Axis::counts_threads);
  Json& extent = spec[counts_threads ? "threads" : "grid"] = Json::array();
  for (std::size_t axis = 0; axis < shape.axes.size(); ++axis) {
    const auto& [formula, is_in_threads, is_checked] = shape.axes[axis];
    const bool needs_division = formula && is_in_threads && !counts_threads;
    extent.push_back(needs_division
                         ? Json(fmt::format("ceil_div({}, {})", formula->text, block_names.at(axis)))
                         : json_of(formula));
  }
  if (extent.empty()) extent.push_back(1);
}

/// Returns the variables that are problem sizes: those that set the grid, and those that both bound the
/// threads and are a factor of a buffer's count, as the length of a row is.
std::set<std::size_t> problem_sizes(const analysis::Signature& signature, const InferredShape& shape) {
  std::set<std::size_t> sizes;
  const auto is_bound = [&](std::size_t variable) {
    return variable >= signature.integers.size() || signature.integers[variable].use.is_bound;
  };
  const auto add_bounds_of = [&](const std::optional<FittedFormula>& formula) {
    if (formula) std::ranges::copy_if(formula->variables, std::inserter(sizes, sizes.end()), is_bound);
  };
  for (const InferredShape::Axis& axis : shape.axes) add_bounds_of(axis.extent);
  for (const std::optional<FittedFormula>& count : shape.counts) {
    if (count && count->text.find('+') == std::string::npos && !count->text.starts_with("max("))
      add_bounds_of(count);
  }
  return sizes;
}

/// Picks a value for each size so that there are a few million elements in all. It aims for fewer if each
/// thread loops, or if an open size multiplies them.
std::int64_t default_side(const InferredShape& shape, const std::set<std::size_t>& sizes) {
  std::vector<std::vector<std::size_t>> products(1);
  for (const InferredShape::Axis& axis : shape.axes) {
    if (axis.extent) std::ranges::copy(axis.extent->variables, std::back_inserter(products.front()));
  }
  for (const std::optional<FittedFormula>& count : shape.counts) {
    if (count) products.push_back(count->variables);
  }
  std::ptrdiff_t degree = 1;
  bool has_open_factor = false;
  for (const std::vector<std::size_t>& factors : products) {
    const std::ptrdiff_t known =
        std::ranges::count_if(factors, [&](std::size_t variable) { return sizes.contains(variable); });
    degree = std::max(degree, known);
    has_open_factor = has_open_factor || (known > 0 && known < std::ssize(factors));
  }
  if (degree > 1)
    return std::array{1024, 128, 32}.at(static_cast<std::size_t>(std::min<std::ptrdiff_t>(degree, 4) - 2));
  if (shape.axes.empty()) return 1 << 20;
  return shape.thread_work_grows || has_open_factor ? 1 << 16 : 1 << 22;
}

}  // namespace

Json json_of(const std::optional<FittedFormula>& formula) {
  if (!formula) return open_mark;
  return Json::accept(formula->text) ? Json::parse(formula->text) : Json(formula->text);
}

GuessedBlock guess_block(const KernelInfo& kernel, const analysis::KernelCode& code,
                         const WrittenLaunch& written) {
  if (kernel.required_block) return {*kernel.required_block, true};
  if (written.block && std::cmp_less_equal(written.block->volume(), kernel.resources.max_threads))
    return {*written.block, true};
  const BlockAnalysis& blocks = kernel.blocks;
  if (const auto block =
          blocks.tied_sides[0] == 0 ? analysis::block_from_shared_use(code, blocks) : std::nullopt)
    return {*block, true};
  GuessedBlock guess{usual_block(blocks.thread_rank)};
  for (int axis = 0; axis < blocks.thread_rank; ++axis) {
    // A shared array is sized for the block, perhaps with a halo or some padding.
    const unsigned room = blocks.longest_sides.at(axis);
    unsigned side = blocks.tied_sides.at(axis);
    if (side == 0 && room < max_threads_per_block) side = room % warp_size == 0 ? room : std::bit_floor(room);
    const Dims tied = with_side(guess.block, axis, side);
    if (side > 0) guess = {tied, true};
  }
  // The sides that the code does not fix are halved until the block is within the thread limit.
  for (int axis = blocks.thread_rank - 1; axis >= 0; --axis) {
    for (unsigned side = sides_of(guess.block).at(axis);
         side > 1 && blocks.tied_sides.at(axis) == 0 &&
         std::cmp_greater(guess.block.volume(), kernel.resources.max_threads);)
      guess.block = with_side(guess.block, axis, side /= 2);
  }
  return guess;
}

void add_launch(const KernelInfo& kernel, const InferredShape& shape, const GuessedBlock& block,
                const WrittenLaunch& written, Json& spec) {
  const BlockAnalysis& blocks = kernel.blocks;
  add_extent(blocks, shape, spec);
  // A program that caps the grid of a grid-stride loop already has most of that gain, so its cap is kept. A
  // grid too small to fill any GPU is not taken as a cap, and may grow.
  constexpr unsigned fewest_blocks = 32;
  const bool is_capped =
      written.grid && written.grid->x >= fewest_blocks && blocks.reads_grid_size && blocks.block_rank == 1;
  if (is_capped) spec["max_grid"] = written.grid->x;
  if (kernel.uses_dynamic_shared) spec["shared_bytes"] = json_of(shape.shared_bytes);
  if (kernel.syncs_grid) spec["cooperative"] = true;

  const bool is_default = spec.contains("threads") || blocks.thread_rank == 1;
  if (!block.is_known && is_default) {
    if (!blocks.proves(block.block, block.block)) spec["baseline"] = "guess";
    return;
  }
  const int rank = std::max(blocks.thread_rank, spec.contains("threads") ? blocks.block_rank : 1);
  for (int axis = 0; axis < 3; ++axis) {
    const unsigned side = sides_of(block.block).at(axis);
    if (axis < rank || side > 1)
      spec["baseline"][block_names.at(axis)] = block.is_known ? Json(side) : Json(open_mark);
  }
}

void add_sizes(const analysis::Signature& signature, const InferredShape& shape,
               const std::vector<std::string>& named_sizes, Json& spec) {
  const std::set<std::size_t> sizes = problem_sizes(signature, shape);
  const std::int64_t side = default_side(shape, sizes);
  const std::string launch = spec.value("threads", Json()).dump() + spec.value("grid", Json()).dump() +
                             spec.value("shared_bytes", Json()).dump();
  const auto is_in_launch = [&](const std::string& name) { return mentions(launch, name); };
  auto spare_axes = detail::max_axes - std::ranges::count_if(shape.variables, is_in_launch);

  Json axes = Json::object();
  Json others = Json::object();
  for (std::size_t variable = 0; variable < shape.variables.size(); ++variable) {
    const std::string& name = shape.variables[variable];
    const bool is_size = sizes.contains(variable) || std::ranges::count(named_sizes, name) > 0;
    const bool is_axis = is_in_launch(name) || (is_size && spare_axes-- > 0);
    (is_axis ? axes : others)[name] = sizes.contains(variable) ? Json(side) : Json(open_mark);
  }
  // A lookup takes at least one size, even where the launch depends on none.
  if (axes.empty()) axes.swap(others);
  if (axes.empty()) axes["n"] = 1;
  for (const auto& [name, value] : axes.items()) {
    if (spec["axes"].size() < detail::max_axes) spec["axes"].push_back(name);
  }
  axes.update(others);
  if (spec["axes"].size() == axes.size()) spec.erase("axes");
  spec["sizes"] = Json::array({axes});
}

}  // namespace autotune
