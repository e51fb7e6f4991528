// Reads the launch rule of a spec's kernel, and those of its "alternatives". Several kernels become one more
// parameter, and their rules become one rule that tests it. So the search and the lookup need no special
// case.
#include <algorithm>

#include "spec/spec_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// How one kernel is launched.
struct KernelRule {
  bool counts_threads = true;
  std::vector<std::string> extent;
  std::string shared_bytes = "0";
  std::vector<SpecContext::Expression> where;
};

/// Any key that `field` leaves out keeps its value in `rule`.
KernelRule read_kernel_rule(const Field& field, KernelRule rule, SpecContext& context, const Spec& spec) {
  const auto for_lookup = [&](const Field& formula) {
    const SpecContext::Expression expression = context.expression(formula, spec);
    if (!expression.tuning_variable.empty())
      formula.fail("it uses '{}', which a lookup would not know; add that to \"axes\"",
                   expression.tuning_variable);
    return expression.text;
  };
  const auto threads = field.find("threads");
  const auto grid = field.find("grid");
  if ((threads && grid) || (!threads && !grid && rule.extent.empty()))
    field.fail("give either \"threads\", the threads needed on each axis, or \"grid\", the blocks");
  if (const auto extent = threads ? threads : grid) {
    rule.counts_threads = threads.has_value();
    rule.extent = names_in(extent->items(), for_lookup);
    if (rule.extent.empty() || rule.extent.size() > 3) extent->fail("list one to three expressions");
  }
  if (const auto shared_bytes = field.find("shared_bytes")) rule.shared_bytes = for_lookup(*shared_bytes);
  if (field.find("where")) rule.where.clear();
  for (const Field& condition : field.items("where"))
    rule.where.push_back(context.expression(condition, spec));
  return rule;
}

/// The dimensions in which the spec's "block" or "baseline" has a side above 1.
int rank_of_sides(const Field& root, const char* member, const std::array<const char*, 3>& keys) {
  const auto object = root.find(member);
  int rank = 1;
  for (int axis = 1; axis < 3 && object && object->json().is_object(); ++axis) {
    for (const Field& side : object->items(keys.at(axis))) {
      if (side.integer() > 1) rank = axis + 1;
    }
  }
  return rank;
}

/// The dimensions of the kernel's block. A "grid" does not show them, so they are then at least
/// `listed_rank`.
int rank_of_kernel(const KernelRule& rule, const std::string& kernel, int listed_rank) {
  int rank = rule.counts_threads ? static_cast<int>(rule.extent.size()) : listed_rank;
  std::string text = kernel + ' ' + rule.shared_bytes;
  for (const std::string& formula : rule.extent) text += ' ' + formula;
  for (const SpecContext::Expression& condition : rule.where) text += ' ' + condition.text;
  for (int axis = rank; axis < 3; ++axis) {
    if (mentions(text, block_names.at(axis))) rank = axis + 1;
  }
  return rank;
}

std::string extent_on(const KernelRule& rule, std::size_t axis, bool counts_threads) {
  if (axis >= rule.extent.size()) return "1";
  if (rule.counts_threads == counts_threads) return rule.extent[axis];
  return fmt::format("ceil_div({}, {})", rule.extent[axis], block_names.at(axis));
}

void add_condition(const SpecContext::Expression& condition, Spec& spec) {
  spec.where.push_back(condition.text);
  if (condition.tuning_variable.empty()) spec.rule.where.push_back(condition.text);
}

/// Gives the spec one rule, which tests the parameter. `values` has its value for each of the `rules`.
void join_rules(const Field& root, const std::vector<KernelRule>& rules,
                const std::vector<std::int64_t>& values, Spec& spec) {
  LaunchRule& joined = spec.rule;
  const auto select = [&](const auto& formula_of) {
    const std::string first = formula_of(rules.front());
    std::string text;
    for (std::size_t i = 1; i < rules.size(); ++i) {
      if (const std::string formula = formula_of(rules[i]); formula != first)
        text += fmt::format("({}) if {} == {} else ", formula, kernel_parameter, values[i]);
    }
    return text.empty() ? first : fmt::format("{}({})", text, first);
  };
  // Only threads may be capped to waves, or be proved the same for two blocks. So one "grid" makes all a
  // grid.
  joined.counts_threads = std::ranges::all_of(rules, &KernelRule::counts_threads);
  for (const KernelRule& rule : rules)
    joined.extent.resize(std::max(joined.extent.size(), rule.extent.size()));
  for (std::size_t axis = 0; axis < joined.extent.size(); ++axis)
    joined.extent[axis] =
        select([&](const KernelRule& rule) { return extent_on(rule, axis, joined.counts_threads); });
  joined.shared_bytes = select([](const KernelRule& rule) { return rule.shared_bytes; });

  const int baseline_rank = rank_of_sides(root, "baseline", block_names);
  const int listed_rank = std::max(baseline_rank, rank_of_sides(root, "block", {"x", "y", "z"}));
  std::vector<int> ranks(rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i)
    ranks[i] = rank_of_kernel(rules[i], spec.alternatives.at(values[i]), listed_rank);
  ranks.front() = std::max(ranks.front(), baseline_rank);
  spec.block_rank = std::ranges::max(ranks);
  spec.baseline.block = usual_block(ranks.front());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    std::vector<SpecContext::Expression> conditions = rules[i].where;
    for (int axis = ranks[i]; axis < spec.block_rank; ++axis)
      conditions.push_back({.text = fmt::format("{} == 1", block_names.at(axis))});
    for (SpecContext::Expression& condition : conditions) {
      condition.text = fmt::format("{} != {} or ({})", kernel_parameter, values[i], condition.text);
      add_condition(condition, spec);
    }
  }
}

}  // namespace

void read_alternatives(const Field& root, const SpecContext& context, Spec& spec) {
  constexpr std::size_t most_alternatives = 16;
  std::vector<Field> kernels = root.items("alternatives");
  if (kernels.empty()) return;
  if (kernels.size() > most_alternatives)
    root.at("alternatives").fail("it has more than the limit of {}", most_alternatives);
  for (const Field& other : kernels) other.allow({"kernel", "threads", "grid", "shared_bytes", "where"});
  kernels.insert(kernels.begin(), root);
  Parameter parameter{.name = std::string(kernel_parameter), .kind = Parameter::Kind::template_argument};
  for (const Field& each : kernels) {
    const Field field = each.at("kernel");
    const std::string text = context.code(field, trim(field.text()));
    // The text reaches the generated header.
    const auto is_plain = [](char c) {
      return is_identifier_char(c) || std::string_view(" <>:,+-*").find(c) != std::string_view::npos;
    };
    if (!std::ranges::all_of(text, is_plain))
      field.fail(
          "a kernel that races others is a name with plain template arguments; give an overload a name of "
          "its own");
    const NamedValue named =
        field.blame([&] { return with_cpp_name({}, std::string(trim(text.substr(0, text.find('<'))))); });
    if (!spec.alternatives.emplace(named.value, text).second)
      field.fail("{} is listed twice; to race its instances, put the template arguments in \"params\"",
                 named.cpp_name);
    parameter.values.push_back(named.value);
    parameter.cpp_names[named.value] = named.cpp_name;
  }
  spec.rule.params.push_back(parameter.name);
  spec.params.push_back(std::move(parameter));
}

void read_rule(const Field& root, SpecContext& context, Spec& spec) {
  LaunchRule& rule = spec.rule;
  std::vector<KernelRule> rules{read_kernel_rule(root, {}, context, spec)};
  for (const Field& other : root.items("alternatives"))
    rules.push_back(read_kernel_rule(other, rules.front(), context, spec));
  rule.counts_threads = rules.front().counts_threads;
  rule.extent = rules.front().extent;
  rule.shared_bytes = rules.front().shared_bytes;
  if (rules.size() > 1) {
    join_rules(root, rules, spec.params.front().values, spec);
  } else {
    for (const SpecContext::Expression& condition : rules.front().where) add_condition(condition, spec);
  }
  if (const auto max_grid = root.find("max_grid")) rule.max_grid = max_grid->integer(1, detail::max_grid_x);
  rule.cooperative = root.flag("cooperative");
  rule.block_is_compiled =
      std::ranges::any_of(block_names, [&](const char* name) { return spec.picks_function(name); });
  root.at(rules.front().counts_threads ? "threads" : "grid").blame([&] { const CompiledRule parsed(rule); });
}

}  // namespace autotune
