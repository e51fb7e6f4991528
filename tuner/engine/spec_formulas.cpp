#include "engine/spec_formulas.hpp"

#include <algorithm>
#include <cmath>

#include "core/cuda_arrays.hpp"
#include "support/errors.hpp"

namespace autotune {
namespace {

namespace slot = detail::slot;

LaunchRule without_conditions(LaunchRule rule) {
  rule.where.clear();
  rule.limits.clear();
  return rule;
}

std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

std::size_t alignment_of(const Argument& argument) {
  if (argument.kind != Argument::Kind::structure) return size_of(argument);
  std::size_t alignment = 1;
  for (const Argument& field : argument.fields)
    alignment = std::max(alignment, argument.packed ? 1 : alignment_of(field));
  return alignment;
}

/// Where each field of a struct starts, and last where the final one ends.
std::vector<std::size_t> field_offsets(const Argument& argument) {
  std::vector<std::size_t> offsets;
  std::size_t end = 0;
  for (const Argument& field : argument.fields) {
    offsets.push_back(round_up(end, argument.packed ? 1 : alignment_of(field)));
    end = offsets.back() + size_of(field);
  }
  offsets.push_back(end);
  return offsets;
}

}  // namespace

std::vector<PlacedField> flatten(const Argument& argument) {
  if (argument.kind != Argument::Kind::structure) return {{argument, 0, size_of(argument)}};
  const std::vector<std::size_t> offsets = field_offsets(argument);
  std::vector<PlacedField> fields;
  for (std::size_t i = 0; i < argument.fields.size(); ++i) {
    for (PlacedField& field : flatten(argument.fields[i]))
      fields.emplace_back(std::move(field)).offset += offsets[i];
  }
  return fields;
}

std::size_t size_of(const Argument& argument) {
  if (argument.kind == Argument::Kind::bytes) return argument.value.size();
  if (argument.kind != Argument::Kind::structure)
    return argument.element ? info(*argument.element).bytes : sizeof(void*);
  return std::max<std::size_t>(round_up(field_offsets(argument).back(), alignment_of(argument)), 1);
}

SpecFormulas::SpecFormulas(const Spec& spec, int sm_count)
    : spec_(spec),
      sm_count_(sm_count),
      rule_(without_conditions(spec.rule)),
      formulas_(spec.rule.scope(spec.tuning_variables())) {
  for (const std::string& clause : spec.where) roots_[clause] = formulas_.add(clause);
  for (const Buffer& buffer : spec.buffers) {
    for (const std::string& text : {buffer.count, buffer.range[0], buffer.range[1]}) {
      if (!text.empty()) roots_[text] = formulas_.add(text);
    }
    for (const std::string& side : buffer.texture.shape) roots_[side] = formulas_.add(side);
  }
  add_formulas(spec.arguments);
}

void SpecFormulas::add_formulas(const std::vector<Argument>& arguments) {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::expression) roots_[argument.value] = formulas_.add(argument.value);
    add_formulas(argument.fields);
  }
}

detail::Variables SpecFormulas::variables_at(const KernelConfig& config, const Values& size) const {
  detail::Variables variables = variables_of(config);
  variables[slot::sm_count] = sm_count_;
  const std::size_t axes = spec_.rule.axes.size();
  for (std::size_t i = 0; i < size.size(); ++i) {
    variables.at(i < axes ? slot::axes + i : slot::params + config.params.size() + i - axes) = size[i].value;
  }
  return variables;
}

std::int64_t SpecFormulas::evaluate(const std::string& text, const detail::Variables& variables) const {
  return formulas_.evaluate(roots_.at(text), variables);
}

PlannedLaunch SpecFormulas::place(const KernelConfig& config, const Values& size, int blocks_per_sm) const {
  PlannedLaunch planned{{config}, variables_at(config, size)};
  const detail::GridShape shape = detail::shape_of(rule_.view(), planned.variables,
                                                   std::int64_t{config.waves} * blocks_per_sm * sm_count_);
  planned.launch.grid = shape.grid;
  planned.launch.shared_bytes = shape.shared_bytes;
  if (shape.failure != nullptr) {
    planned.failure = quote_failure(spec_.rule, planned.variables, shape.failure);
    if (planned.failure.empty()) planned.failure = shape.failure;
  }
  if (shape.empty) planned.failure = "there is no work at this size";
  const bool grid_is_final = config.waves == 0 || blocks_per_sm > 0;
  for (const std::string& clause : spec_.where) {
    if (grid_is_final && planned.failure.empty() && evaluate(clause, planned.variables) == 0) {
      planned.failure = fmt::format("\"{}\" is false", as_written(spec_, clause));
    }
  }
  return planned;
}

std::string SpecFormulas::violated(const KernelConfig& config, const Values& size) const {
  detail::Variables variables = variables_at(config, size);
  for (const std::string& clause : spec_.where) {
    if (formulas_.reads(roots_.at(clause), slot::grid, 3)) {
      if (config.waves > 0) continue;
      const detail::GridShape shape = detail::shape_of(rule_.view(), variables, 0);
      if (shape.empty || shape.failure != nullptr) continue;
    }
    if (evaluate(clause, variables) == 0) return clause;
  }
  return {};
}

void SpecFormulas::pack(const Argument& argument, const detail::Variables& variables,
                        PackedArgument& parameter) const {
  std::string& bytes = parameter.bytes;
  const std::size_t start = bytes.size();
  switch (argument.kind) {
    case Argument::Kind::bytes: bytes += argument.value; break;
    case Argument::Kind::pointer:
    case Argument::Kind::texture:
    case Argument::Kind::surface:
      parameter.references.push_back({start, argument.buffer, argument.offset, argument.kind});
      break;
    case Argument::Kind::structure:
      for (const Argument& field : argument.fields) {
        bytes.resize(start + round_up(bytes.size() - start, argument.packed ? 1 : alignment_of(field)));
        pack(field, variables, parameter);
      }
      break;
    case Argument::Kind::expression: {
      const Element element = argument.element.value();
      const ElementInfo& type = info(element);
      const std::int64_t value = evaluate(argument.value, variables);
      if (!type.is_float() && (value < type.lowest || value > type.highest)) {
        throw BadInput(
            "the argument '{}' would be {}, and its type, {}, holds {} to {}; use a smaller size, or widen "
            "it in the kernel and the spec",
            argument.name, value, type.name, type.lowest, type.highest);
      }
      const std::uint64_t bits = type.is_float() ? float_bits(element, static_cast<double>(value))
                                                 : static_cast<std::uint64_t>(value);
      bytes.append(reinterpret_cast<const char*>(&bits), type.bytes);
    }
  }
  bytes.resize(start + size_of(argument));
}

KernelCall SpecFormulas::call(const PlannedLaunch& planned) const {
  const Launch& launch = planned.launch;
  KernelCall call{planned.kernel,         launch.grid,           launch.config.block, launch.shared_bytes,
                  launch.config.carveout, spec_.rule.cooperative};
  if (spec_.is_captured) call.cluster = spec_.rule.cluster;
  for (const Argument& argument : spec_.arguments)
    pack(argument, planned.variables, call.parameters.emplace_back());
  for (const Buffer& buffer : spec_.buffers) {
    const std::int64_t items = evaluate(buffer.count, planned.variables);
    if (items < 0) throw BadInput("the \"count\" of '{}' is {}; it cannot be negative", buffer.name, items);
    // A count that saturates is refused later, as too large for the GPU.
    const std::int64_t each = buffer.elements_per_item();
    call.counts.push_back(std::min(items, INT64_MAX / each) * each);
  }
  return call;
}

Workload SpecFormulas::workload(const PlannedLaunch& baseline, std::uint64_t seed) const {
  Workload workload{spec_.buffers, seed, call(baseline)};
  workload.textures = spec_.textures;
  workload.is_captured = spec_.is_captured;
  for (Buffer& buffer : workload.buffers) {
    std::vector<std::int64_t> sides;
    sides.reserve(buffer.texture.shape.size());
    for (const std::string& side : buffer.texture.shape) sides.push_back(evaluate(side, baseline.variables));
    if (!sides.empty()) buffer.array = array_shape(buffer, sides);
    Data& data = buffer.data;
    if (data.kind == Data::Kind::offsets) {
      const std::int64_t last = evaluate(buffer.range[1], baseline.variables);
      if (last < 0 || last > std::min(info(buffer.element).highest, std::int64_t{1} << 52U)) {
        throw BadInput(
            "the \"offsets\" of '{}' would end at {}, which is negative or beyond {}; use a smaller size or "
            "a wider type",
            buffer.name, last, info(buffer.element).name);
      }
      data.high = static_cast<double>(last);
    }
    if (data.kind != Data::Kind::range) continue;
    if (!buffer.range[0].empty())
      data.low = static_cast<double>(evaluate(buffer.range[0], baseline.variables));
    if (!buffer.range[1].empty())
      data.high = static_cast<double>(evaluate(buffer.range[1], baseline.variables));
    const ElementInfo& type = info(buffer.element);
    const double end = buffer.element == Element::uint64 ? 0x1p64 : static_cast<double>(type.highest) + 1;
    if (data.low >= data.high ||
        (!type.is_float() && (data.low < static_cast<double>(type.lowest) || data.high > end))) {
      throw BadInput("the \"range\" of '{}' is [{}, {}), which is empty or beyond {}; change it", buffer.name,
                     data.low, data.high, type.name);
    }
  }
  return workload;
}

std::string_view as_written(const Spec& spec, std::string_view clause) {
  if (spec.alternatives.empty()) return clause;
  clause.remove_suffix(1);
  return clause.substr(clause.find('(') + 1);
}

std::string quote_failure(const LaunchRule& rule, const detail::Variables& variables,
                          std::string_view failure) {
  std::vector<std::string> texts = rule.extent;
  texts.push_back(rule.shared_bytes);
  texts.insert(texts.end(), rule.where.begin(), rule.where.end());
  Formulas formulas(rule.scope());
  for (const std::string& text : texts) {
    try {
      (void)formulas.evaluate(formulas.add(text), variables);
    } catch (const BadInput& error) {
      const std::string_view quoted = error.what();
      if (failure.ends_with(quoted.substr(quoted.rfind(": ") + 2))) return std::string(quoted);
    }
  }
  return {};
}

}  // namespace autotune
