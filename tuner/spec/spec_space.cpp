#include <algorithm>
#include <set>

#include "spec/spec_context.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Returns the values in the order written, without repeats.
std::vector<std::int64_t> read_choices(const Field& field, std::int64_t lowest, std::int64_t highest) {
  std::vector<std::int64_t> values;
  std::set<std::int64_t> seen;
  for (const Field& item : field.items()) {
    if (const std::int64_t value = item.integer(lowest, highest); seen.insert(value).second)
      values.push_back(value);
  }
  if (values.empty()) field.fail("list at least one value");
  return values;
}

/// Whether the field holds the name of a type or a constant. A number may be a string too, as "4K" is.
bool holds_name(const Field& field) {
  if (!field.json().is_string()) return false;
  const std::string_view text = trim(field.json().get_ref<const std::string&>());
  return !text.empty() && std::string_view("0123456789.+-").find(text.front()) == std::string_view::npos;
}

/// Reads one value of a parameter, and notes its name if it has one.
std::int64_t read_value_of(Parameter& parameter, const Field& field) {
  if (!parameter.values.empty() && holds_name(field) == parameter.cpp_names.empty())
    field.fail("the values of {} are either numbers or names; make this one like the first", parameter.name);
  if (field.json().is_boolean()) {
    parameter.holds_booleans = true;
    return field.boolean() ? 1 : 0;
  }
  if (!holds_name(field)) return field.integer();
  const NamedValue value =
      field.blame([&] { return with_cpp_name(parameter.name, std::string(trim(field.text()))); });
  if (parameter.kind == Parameter::Kind::launch)
    field.fail(
        "only the kernel's template arguments can take a name; use {} in \"kernel\", or move it to "
        "\"macros\"",
        parameter.name);
  // The generated header compares a macro's value in an #if.
  if (parameter.kind == Parameter::Kind::macro && !is_identifier(value.cpp_name))
    field.fail("a macro's value is one word; give '{}' an alias with `using`", value.cpp_name);
  parameter.cpp_names[value.value] = value.cpp_name;
  return value.value;
}

Parameter read_parameter(const Field& field, Parameter::Kind kind) {
  Parameter parameter{.name = field.key(), .kind = kind};
  std::set<std::int64_t> seen;
  for (const Field& item : field.items()) {
    if (const std::int64_t value = read_value_of(parameter, item); seen.insert(value).second)
      parameter.values.push_back(value);
  }
  if (parameter.values.empty()) field.fail("list at least one value");
  return parameter;
}

void read_block(const Field& root, Spec& spec) {
  // A block beyond CUDA's limit is accepted here, so that its trial can say why it cannot launch.
  constexpr std::int64_t longest_side = 1 << 20;
  const auto block = root.find("block");
  if (!block) return;
  if (!block->json().is_object()) {
    spec.block[0] = read_choices(*block, 1, longest_side);
    return;
  }
  block->allow({"x", "y", "z"});
  for (const Field& axis : block->members())
    spec.block.at(axis.key()[0] - 'x') = read_choices(axis, 1, longest_side);
}

/// With "grid", the grid's dimensions say nothing of the block's.
int block_rank_of(const Field& root, const Spec& spec) {
  int rank = spec.rule.counts_threads ? static_cast<int>(spec.rule.extent.size()) : 1;
  const auto baseline = spec.baseline_is_guess ? std::nullopt : root.find("baseline");
  for (int axis = rank; axis < 3; ++axis) {
    const auto given = baseline ? baseline->find(block_names.at(axis)) : std::nullopt;
    const bool sizes_grid =
        !spec.rule.counts_threads && std::ranges::any_of(spec.rule.extent, [&](const std::string& text) {
          return mentions(text, block_names.at(axis));
        });
    const auto is_wide = [](std::int64_t side) { return side > 1; };
    if (sizes_grid || std::ranges::any_of(spec.block.at(axis), is_wide) ||
        (given && is_wide(given->integer())))
      rank = axis + 1;
  }
  return rank;
}

void read_baseline(const Field& baseline, Spec& spec) {
  KernelConfig& config = spec.baseline;
  std::vector<std::string> keys = names_of(config.params);
  keys.insert(keys.end(), block_names.begin(), block_names.end());
  keys.insert(keys.end(), {"waves", "carveout", "max_registers"});
  const std::array<unsigned*, 3> sides{&config.block.x, &config.block.y, &config.block.z};
  for (const Field& field : baseline.members()) {
    const std::string& key = field.key();
    if (key == kernel_parameter && !spec.alternatives.empty())
      field.fail("the baseline is always the spec's own \"kernel\"; name the one that you trust there");
    if (const auto param = std::ranges::find(config.params, key, &NamedValue::name);
        param != config.params.end()) {
      Parameter& parameter = spec.params.at(static_cast<std::size_t>(param - config.params.begin()));
      *param = parameter.with(read_value_of(parameter, field));
    } else if (const auto* axis = std::ranges::find(block_names, key); axis != block_names.end()) {
      *sides.at(axis - block_names.begin()) = static_cast<unsigned>(field.integer(1, max_threads_per_block));
      spec.baseline_block_given = true;
    } else if (key == "waves") {
      config.waves = field.small_integer(0, max_waves);
    } else if (key == "carveout") {
      config.carveout = field.small_integer(-1, 100);
    } else if (key == "max_registers") {
      config.max_registers = field.small_integer(0, 255);
    } else {
      baseline.fail("unknown key \"{}\"; {}", key, suggest(key, keys));
    }
  }
  if (config.block.volume() > max_threads_per_block) {
    baseline.fail("its block of {} has more than {} threads; give each of block_x, block_y and block_z",
                  to_string(config.block), max_threads_per_block);
  }
}

}  // namespace

void read_parameters(const Field& root, Spec& spec) {
  for (const auto& [key, names] :
       {std::pair("params", &spec.rule.params), std::pair("macros", &spec.rule.macros)}) {
    const auto group = root.find(key);
    for (const Field& field : group ? variables_in(*group) : std::vector<Field>()) {
      names->push_back(field.name());
      using enum Parameter::Kind;
      const Parameter::Kind kind = spec.picks_function(field.key()) ? template_argument : launch;
      spec.params.push_back(read_parameter(field, names == &spec.rule.macros ? macro : kind));
    }
  }
}

void read_space(const Field& root, Spec& spec) {
  read_block(root, spec);
  if (const auto waves = root.find("waves")) spec.waves = read_choices(*waves, 0, max_waves);
  if (const auto carveout = root.find("carveout")) spec.carveout = read_choices(*carveout, -1, 100);
  if (const auto registers = root.find("max_registers"))
    spec.max_registers = read_choices(*registers, 0, 255);
  if (const auto most = root.find("max_shared_bytes")) spec.max_shared_bytes = most->integer(0, INT32_MAX);
  if (const auto budget = root.find("budget")) {
    const std::string text = budget->json().is_string() ? budget->text() : std::to_string(budget->integer(1));
    spec.budget = budget->blame([&] { return parse_budget(text); });
  }

  const auto baseline = root.find("baseline");
  spec.baseline_is_guess = baseline && baseline->json() == "guess";
  if (spec.alternatives.empty()) {
    spec.block_rank = block_rank_of(root, spec);
    spec.baseline.block = usual_block(spec.block_rank);
  }
  for (const Parameter& parameter : spec.params)
    spec.baseline.params.push_back(parameter.with(parameter.values.front()));
  if (baseline && !spec.baseline_is_guess) read_baseline(*baseline, spec);

  const bool capped = spec.baseline.waves > 0 ||
                      std::ranges::any_of(spec.waves, [](std::int64_t waves) { return waves > 0; });
  if (capped && !spec.can_cap_grid())
    root.fail("\"waves\" needs one-dimensional \"threads\"; remove it, or use \"max_grid\"");
}

}  // namespace autotune
