#include "engine/input_change.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>
#include <set>
#include <utility>

#include "analysis/argument_uses.hpp"
#include "core/verdict.hpp"
#include "engine/spare_buffers.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using ChangeKind = InputChange::Kind;

/// A factor of 0 or 1 hides the term that it scales, and this one does not.
constexpr double ordinary_factor = 0.5;

/// Another function may branch on what the baseline's ignores, so the uses of both are listed.
std::vector<analysis::ArgumentUse> uses_in_both(LaunchPlanner& planner, const KernelConfig& config) {
  std::vector<analysis::ArgumentUse> uses;
  for (const Compiled* function :
       std::set{&planner.provider.function(planner.spec.baseline), &planner.provider.function(config)}) {
    std::ranges::copy(planner.argument_uses(*function), std::back_inserter(uses));
  }
  return uses;
}

bool is_varied_input(const Buffer& buffer) {
  return buffer.access == Access::in &&
         (buffer.data.kind == Data::Kind::random || buffer.data.kind == Data::Kind::range);
}

bool is_integer_input(const Buffer& buffer) {
  return is_varied_input(buffer) && !info(buffer.element).is_float();
}

/// The values [low, high) that an input may hold. A double holds no wider integers exactly.
std::pair<double, double> allowed_values(const Buffer& buffer) {
  const ElementInfo& type = info(buffer.element);
  if (buffer.data.kind == Data::Kind::range) return {buffer.data.low, buffer.data.high};
  if (type.is_float()) return {-INFINITY, INFINITY};
  return {std::max(static_cast<double>(type.lowest), -0x1p52),
          std::min(static_cast<double>(type.highest) + 1, 0x1p52)};
}

double value_in(std::string_view bytes, Element element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  return std::strtod(format_element(element, bits).c_str(), nullptr);
}

/// Collects a change for each of the values that `values_for(scalar, use)` gives a scalar.
template <class ValuesFor>
std::vector<InputChange> changes_of_scalars(LaunchPlanner& planner, const KernelConfig& config,
                                            ValuesFor values_for) {
  constexpr std::size_t most_changes = 100;
  const std::vector<analysis::ArgumentUse> uses = uses_in_both(planner, config);
  std::vector<InputChange> changes;
  for (std::size_t i = 0; i < planner.spec.arguments.size(); ++i) {
    for (const PlacedField& field : flatten(planner.spec.arguments[i])) {
      if (!field.argument.element || changes.size() >= most_changes) continue;
      for (const double value :
           values_for(field.argument, analysis::use_of(uses, i, field.offset, field.bytes)))
        changes.push_back({ChangeKind::scalar, field.argument.name, value});
    }
  }
  return changes;
}

/// Whether a program may pass any value for a scalar and still get the same launch. That holds for a
/// constant, and for a size that no formula of the launch reads.
bool is_up_to_program(const Spec& spec, const Argument& scalar, const Values& size) {
  const auto has_size = [&](const std::string& clause) { return mentions(clause, scalar.value); };
  return scalar.kind == Argument::Kind::bytes ||
         (value_of(size, scalar.value) && !spec.rule.reads(scalar.value) &&
          std::ranges::none_of(spec.where, has_size));
}

double value_at(const Argument& scalar, const Values& size) {
  return scalar.kind == Argument::Kind::bytes ? value_in(scalar.value, scalar.element.value())
                                              : static_cast<double>(value_of(size, scalar.value).value());
}

/// The other values to try for a constant argument.
std::vector<double> other_values(const Argument& scalar, const analysis::ArgumentUse& use) {
  if (scalar.kind != Argument::Kind::bytes) return {};
  const Element element = scalar.element.value();
  const double own = value_in(scalar.value, element);
  if (element == Element::boolean) return {1 - own};
  if (!scalar.enum_values.empty()) {
    std::vector<double> values(scalar.enum_values.begin(), scalar.enum_values.end());
    std::erase(values, own);
    return values;
  }
  if (!use.steers || !(std::abs(own) < max_threads_per_block)) return {};

  std::vector<double> values;
  if (info(element).is_float()) {
    for (int doublings = 1; doublings <= 8 && own != 0; ++doublings)
      values.push_back(std::ldexp(own, doublings));
    return values;
  }
  for (const std::int64_t value : block_sized_values_above(static_cast<std::int64_t>(own))) {
    if (value <= info(element).highest) values.push_back(static_cast<double>(value));
  }
  return values;
}

bool is_zero_or_one_float(const Argument& argument) {
  if (argument.kind != Argument::Kind::bytes || !argument.element || !info(*argument.element).is_float())
    return false;
  const double own = value_in(argument.value, *argument.element);
  return own == 0 || own == 1;
}

/// A kernel often skips work where a factor is 0 or 1, as BLAS does for its alpha and beta.
std::vector<double> other_factors(const Argument& scalar, const analysis::ArgumentUse& use) {
  if (scalar.kind != Argument::Kind::bytes) return {};
  const double own = value_in(scalar.value, scalar.element.value());
  std::vector<double> values;
  for (const double special : {0.0, 1.0}) {
    if (own == special) values.push_back(ordinary_factor);
    if (own != special && use.compared_with.contains(special)) values.push_back(special);
  }
  return values;
}

}  // namespace

std::string InputChange::describe() const {
  switch (kind) {
    case Kind::ordinary_factors: return "other values for every float that is 0 or 1";
    case Kind::scalar: return fmt::format("{}={}", name, value);
    case Kind::constant_buffer: return fmt::format("every element of '{}' at {}", name, value);
    case Kind::buffer_beyond: return fmt::format("the elements of '{}' beyond {}", name, value);
    case Kind::largest_integers: return "the largest integers";
    case Kind::opposed_integers: return "the largest integers against the smallest";
    case Kind::random_start: return fmt::format("random values in '{}' before the launch", name);
    default: return {};
  }
}

void InputChange::apply(const Spec& spec, KernelCall& call) const {
  if (!changes_scalars()) return;
  constexpr double step = 0.1875;  // No number of steps gives 1.
  int factors = 0;
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    for (const PlacedField& field : flatten(spec.arguments[i])) {
      if (kind == Kind::scalar ? field.argument.name != name : !is_zero_or_one_float(field.argument))
        continue;
      const double given = kind == Kind::scalar ? value : ordinary_factor + step * factors++;
      const Element element = field.argument.element.value();
      const std::uint64_t bits = info(element).is_float()
                                     ? float_bits(element, given)
                                     : static_cast<std::uint64_t>(static_cast<std::int64_t>(given));
      std::memcpy(&call.parameters.at(i).bytes.at(field.offset), &bits, field.bytes);
    }
  }
}

void InputChange::apply(std::vector<Buffer>& buffers) const {
  const bool is_extreme = kind == Kind::largest_integers || kind == Kind::opposed_integers;
  bool is_first = true;
  for (Buffer& buffer : buffers) {
    // Leftover data would enter a sum, and would pair off with the written fields of an unordered struct.
    const bool can_hold_data = !buffer.check.by_sum && !buffer.check.is_unordered;
    if (changes_scalars() && buffer.data.kind == Data::Kind::poison && can_hold_data) buffer.data = {};
    if (!changes_data() || (is_extreme ? !is_integer_input(buffer) : buffer.name != name)) continue;
    if (kind == Kind::random_start) {
      buffer.data = {};
      continue;
    }
    const auto [low, high] = allowed_values(buffer);
    double from = value;
    if (is_extreme) from = std::exchange(is_first, false) || kind == Kind::largest_integers ? high - 1 : low;
    const double to = kind == Kind::buffer_beyond ? 2 * from : from;
    if (std::min(from, to) < low || std::max(from, to) >= high) continue;
    const double end = std::max(from, to) + (info(buffer.element).is_float() ? 0 : 1);
    buffer.data = {.kind = Data::Kind::range, .low = std::min(from, to), .high = end};
  }
}

std::vector<std::int64_t> block_sized_values_above(std::int64_t value) {
  std::vector<std::int64_t> values;
  for (std::int64_t power = 1; power <= max_threads_per_block; power *= 2) {
    if (power - 1 > value && power > 2) values.push_back(power - 1);
    if (power > value) values.push_back(power);
  }
  return values;
}

std::vector<InputChange> scalar_changes(LaunchPlanner& planner, const KernelConfig& config) {
  return changes_of_scalars(planner, config, other_values);
}

std::vector<InputChange> flag_changes(LaunchPlanner& planner, const KernelConfig& config,
                                      const Values& size) {
  std::vector<InputChange> changes =
      changes_of_scalars(planner, config, [&](const Argument& scalar, const analysis::ArgumentUse& use) {
        if (!scalar.enum_values.empty()) return other_values(scalar, use);
        if (info(scalar.element.value()).is_float()) return other_factors(scalar, use);
        if (!is_up_to_program(planner.spec, scalar, size)) return std::vector<double>();
        const double own = value_at(scalar, size);
        const bool is_flag =
            scalar.element == Element::boolean || ((own == 0 || own == 1) && !use.reaches_address);
        return is_flag ? std::vector{1 - own} : std::vector<double>();
      });
  // In `alpha * (sum + beta * y)`, each factor hides that the other is misplaced.
  std::ptrdiff_t factors = 0;
  for (const Argument& argument : planner.spec.arguments)
    factors += std::ranges::count_if(flatten(argument), is_zero_or_one_float, &PlacedField::argument);
  if (factors > 1) changes.push_back({ChangeKind::ordinary_factors});
  return changes;
}

std::vector<InputChange> bound_changes(LaunchPlanner& planner, const KernelConfig& config, const Values& size,
                                       std::int64_t raised_below) {
  return changes_of_scalars(planner, config, [&](const Argument& scalar, const analysis::ArgumentUse& use) {
    const ElementInfo& type = info(scalar.element.value());
    const bool is_raised = !type.is_float() && use.is_bound && scalar.enum_values.empty() &&
                           is_up_to_program(planner.spec, scalar, size) &&
                           value_at(scalar, size) < static_cast<double>(std::min(raised_below, type.highest));
    return is_raised ? std::vector{static_cast<double>(std::min(long_row, type.highest))}
                     : std::vector<double>();
  });
}

std::vector<InputChange> captured_scalar_changes(const Spec& spec) {
  constexpr std::size_t most_changes = 24;
  constexpr std::int64_t widest_vector = 4;  // A size that vectors divide stays so.
  const std::int64_t side = spec.baseline.block.x;
  std::vector<InputChange> changes;
  for (const Argument& argument : spec.arguments) {
    if (!argument.element || changes.size() >= most_changes) continue;
    if (info(*argument.element).is_float()) {
      for (const double value : other_factors(argument, {}))
        changes.push_back({ChangeKind::scalar, argument.name, value});
      continue;
    }
    std::int64_t own = 0;
    std::memcpy(&own, argument.value.data(), std::min(argument.value.size(), sizeof own));
    std::set<std::int64_t> values;
    if (own == 0 || own == 1) values.insert(1 - own);
    if (own < side) values.insert(side);
    for (const std::int64_t step : {widest_vector, side}) {
      if (own > std::max<std::int64_t>(step, warp_size)) values.insert(own - step);
    }
    for (const std::int64_t value : values) {
      if (std::max(own, value) <= info(*argument.element).highest)
        changes.push_back({ChangeKind::scalar, argument.name, static_cast<double>(value)});
    }
  }
  return changes;
}

std::vector<InputChange> data_changes(LaunchPlanner& planner, const KernelConfig& config) {
  constexpr std::size_t most_constants = 4;
  const std::vector<Buffer>& buffers = planner.spec.buffers;
  std::vector<InputChange> changes;
  const auto integer_inputs = std::ranges::count_if(buffers, is_integer_input);
  if (integer_inputs > 0) changes.push_back({ChangeKind::largest_integers});
  if (integer_inputs > 1) changes.push_back({ChangeKind::opposed_integers});

  const std::vector<analysis::ArgumentUse> uses = uses_in_both(planner, config);
  for (std::size_t i = 0; i < planner.spec.arguments.size(); ++i) {
    for (const auto& [argument, offset, bytes] : flatten(planner.spec.arguments[i])) {
      if (argument.kind != Argument::Kind::pointer || !is_varied_input(buffers[argument.buffer])) continue;
      const Buffer& buffer = buffers[argument.buffer];
      const std::set<double> constants = analysis::use_of(uses, i, offset, bytes).compared_with;
      for (const double constant : constants | std::views::take(most_constants)) {
        changes.push_back({ChangeKind::constant_buffer, buffer.name, constant});
        if (info(buffer.element).is_float())
          changes.push_back({ChangeKind::buffer_beyond, buffer.name, constant});
      }
    }
  }
  return changes;
}

std::vector<InputChange> unordered_output_changes(LaunchPlanner& planner, const KernelConfig& config) {
  const Spec& spec = planner.spec;
  const std::vector<analysis::ArgumentUse> uses = uses_in_both(planner, config);
  std::set<std::size_t> read_buffers;
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    for (const auto& [argument, offset, bytes] : flatten(spec.arguments[i])) {
      if (argument.kind == Argument::Kind::pointer && analysis::use_of(uses, i, offset, bytes).is_read)
        read_buffers.insert(argument.buffer);
    }
  }
  std::vector<InputChange> changes;
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    const Buffer& buffer = spec.buffers[i];
    // The first field, which follows its array, is enough to show which structs were written.
    const std::size_t whole = buffer.field ? buffer.field->array : i;
    if (!buffer.check.is_unordered || !buffer.is_compared() || i > whole + 1) continue;
    // A kernel that reads its output may need the fill, as a hash table needs its mark for an empty slot.
    const Data::Kind start = buffer.data.kind;
    if (start == Data::Kind::poison || (start == Data::Kind::fill && !read_buffers.contains(whole)))
      changes.push_back({ChangeKind::random_start, buffer.name});
  }
  return changes;
}

}  // namespace autotune
