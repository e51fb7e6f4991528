// Carries a T1 description's ProblemSize, LocalSize, GlobalSize and GridDiv into the spec.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/gpu.hpp"
#include "core/launch_rule.hpp"
#include "interop/t1_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::array<const char*, 3> axes{"X", "Y", "Z"};

void carry_sizes(T1Context& context) {
  const auto given = find_given(context.kernel, "ProblemSize");
  const std::vector<Field> fields = given ? given->items() : std::vector<Field>();
  if (fields.size() > axes.size()) given->fail("it has more than three dimensions");
  Json size = Json::object();
  for (std::size_t axis = 0; axis < fields.size(); ++axis) {
    std::string formula = context.formula(fields[axis]);
    const Json value = formula_json(formula);
    if (value.is_number() && value < 1) fields[axis].fail("a size must be positive");
    if (value.is_number() && (axis == 0 || value > 1)) {
      formula = context.claim(fields.size() == 1 ? "n" : lower_case(fmt::format("n{}", axes.at(axis))));
      size[formula] = value;
    }
    context.sizes.push_back(formula);
    context.scope.unknowns[fmt::format("ProblemSize[{}]", axis)] = {grouped(formula), true};
  }
  if (fields.size() == 1) context.scope.unknowns["ProblemSize"] = context.scope.unknowns["ProblemSize[0]"];
  if (size.empty()) {
    const std::string name = context.claim("n");
    size[name] = 1;
    context.lose("ProblemSize: it is missing or not a number, so the spec's size {} is 1 and nothing uses it",
                 name);
  }
  context.spec["sizes"] = Json::array({size});
}

/// Evaluates `side` for all values of the parameters that it reads. The first result is for the defaults.
std::vector<std::int64_t> values_of(const T1Context& context, const SyntaxNode& side) {
  PythonVariables variables = context.scope.constants;
  std::vector<const T1Parameter*> read;
  std::size_t count = 1;
  for (const std::string& name : side.free_names()) {
    const T1Parameter* parameter = context.parameter(name);
    if (parameter == nullptr) continue;
    read.push_back(parameter);
    count *= parameter->values.size();
    if (count > max_python_list || count * side.terms > 16 * max_python_list)
      throw BadInput("it depends on too many values to list the blocks");
  }
  const SyntaxNode truncated{SyntaxNode::Kind::call, "int", {side}};
  std::vector<std::int64_t> values;
  values.reserve(count);
  for (std::size_t combination = 0; combination < count; ++combination) {
    std::size_t rest = combination;
    for (const T1Parameter* parameter : read) {
      const std::size_t length = parameter->values.size();
      variables[parameter->name] = parameter->values[(parameter->preferred + rest) % length];
      rest /= length;
    }
    values.push_back(python_value(truncated, variables).get<std::int64_t>());
  }
  return values;
}

void carry_block(T1Context& context) {
  const Field local = context.kernel.at("LocalSize");
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::string name = block_names.at(axis);
    const auto field = axis == 0 ? local.at("X") : find_given(local, axes.at(axis));
    std::vector<std::int64_t> sides{1};
    if (field) sides = field->blame([&] { return values_of(context, context.expression(field->json())); });
    context.spec["baseline"][name] = sides.front();
    std::set<std::int64_t> listed(sides.begin(), sides.end());
    const bool is_fixed = listed.size() == 1;
    // The other tuners never launch these either.
    std::erase_if(listed, [](std::int64_t side) { return side < 1 || side > max_threads_per_block; });
    if (listed.empty()) field->fail("no value of it is from 1 to {}", max_threads_per_block);
    context.spec["block"][lower_case(axes.at(axis))] = listed;
    if (const std::string formula = is_fixed ? name : context.formula(*field); formula != name)
      context.spec["where"].push_back(fmt::format("{} == {}", name, grouped(formula)));

    // Kernel Tuner defines these even where they are not tuned.
    const std::string macro = lower_case(fmt::format("block_size_{}", axes.at(axis)));
    if (is_fixed && context.parameter(macro) == nullptr && context.source_mentions &&
        context.source_mentions(macro))
      context.spec["defines"][macro] = sides.front();
  }
}

/// Follows Kernel Tuner: the grid is the size over the product of its divisors, which default to the block.
std::string blocks_from_size(const T1Context& context, std::size_t axis) {
  if (axis >= context.sizes.size() || context.sizes[axis] == "1") return "1";
  std::vector<std::string> divisors;
  if (const auto given = find_given(context.kernel, fmt::format("GridDiv{}", axes.at(axis)))) {
    for (const Field& divisor : given->items()) divisors.push_back(grouped(context.formula(divisor)));
  }
  if (divisors.empty()) divisors.emplace_back(block_names.at(axis));
  return fmt::format("ceil_div({}, {})", context.sizes[axis], fmt::join(divisors, " * "));
}

std::string blocks_from_global_size(const T1Context& context, std::size_t axis) {
  const auto field = find_given(context.kernel.at("GlobalSize"), axes.at(axis));
  if (!field) return "1";
  auto type = find_given(context.kernel, "GlobalSizeType");
  if (!type) type = find_given(context.kernel, "Language");
  std::string formula = context.formula(*field);
  if (!type || type->text() != "OpenCL" || formula == "1") return formula;
  return fmt::format("ceil_div({}, {})", formula, block_names.at(axis));
}

}  // namespace

void carry_launch(T1Context& context) {
  carry_sizes(context);
  carry_block(context);
  Json& grid = context.spec["grid"];
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    grid.push_back(formula_json(context.sizes.empty() ? blocks_from_global_size(context, axis)
                                                      : blocks_from_size(context, axis)));
  }
  while (grid.size() > 1 && grid.back() == 1) grid.erase(grid.size() - 1);
  if (!context.sizes.empty() && context.kernel.find("GlobalSize"))
    context.lose("GlobalSize: the grid comes from ProblemSize instead, as in Kernel Tuner");
  if (const auto shared = find_given(context.kernel, "SharedMemory")) {
    if (const std::string bytes = context.formula(*shared); bytes != "0")
      context.spec["shared_bytes"] = formula_json(bytes);
  }
}

}  // namespace autotune
