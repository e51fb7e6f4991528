#include "jobs/spec_validation.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "compile/ptx.hpp"
#include "engine/launch_planner.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::string mismatch(const Spec& spec, const Argument& argument, const std::string& type,
                     std::uint64_t bytes) {
  const bool is_pointer = type.ends_with('*');
  const auto element = parse_element(value_type_of(type));
  if (is_pointer && argument.element) {
    return "the spec gives a number, which could only be a host pointer or a wild one; give it a \"count\", "
           "to make it a buffer on the GPU";
  }
  if (argument.kind == Argument::Kind::pointer) {
    if (element && !is_pointer)
      return "the spec gives a buffer; give it a \"value\", or add \"texture\": true";
    const Element given = spec.buffers[argument.buffer].element;
    if (element && info(*element).bytes > 1 && !is_alike(*element, given)) {
      return fmt::format("the spec gives a buffer of {}; change its \"type\" to {}", info(given).name,
                         info(*element).name);
    }
  }
  if (element && argument.element && !is_alike(*element, *argument.element)) {
    return fmt::format("the spec gives {}; change its \"type\" to {}", info(*argument.element).name,
                       info(*element).name);
  }
  // The layout of a struct has a check of its own.
  if (size_of(argument) == bytes || argument.kind == Argument::Kind::structure) return {};
  return fmt::format(
      "it has {} bytes and the spec describes {}; check its \"type\", or give a struct its \"fields\"", bytes,
      size_of(argument));
}

/// Halves the longest side. Returns false if the block has only one thread.
bool shrink(Dims& block) {
  unsigned& longest =
      *std::max({&block.z, &block.y, &block.x}, [](const unsigned* a, const unsigned* b) { return *a < *b; });
  if (longest == 1) return false;
  longest /= 2;
  return true;
}

void add_expressions(const std::vector<Argument>& arguments, std::vector<std::string>& texts) {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::expression) texts.push_back(argument.value);
    add_expressions(argument.fields, texts);
  }
}

void fill_whole_variable(Spec& spec, Buffer& variable, std::uint64_t bytes) {
  const std::uint64_t each =
      info(variable.element).bytes * static_cast<std::uint64_t>(variable.elements_per_item());
  if (variable.struct_bytes > 0 && bytes % each != 0)
    throw BadInput(
        "'{}' has {} bytes, and its \"fields\" make structs of {}; list them all, with any padding",
        variable.name, bytes, each);
  variable.count = std::to_string(bytes / each);
  for (Buffer& buffer : spec.buffers) {
    if (buffer.field && &spec.buffers[buffer.field->array] == &variable) buffer.count = variable.count;
  }
}

/// A macro may matter only at some values of the other parameters. So this returns false only once it has
/// compiled every combination, which it does only where there are few.
bool may_change_code(const Spec& spec, std::size_t macro, KernelProvider& provider) {
  constexpr std::size_t most_compiles = 32;
  if (spec.rule.block_is_compiled) return true;
  std::vector<KernelConfig> others{spec.baseline};
  for (std::size_t i = 0; i < spec.params.size(); ++i) {
    if (i == macro || !spec.params[i].needs_compile()) continue;
    for (const KernelConfig& config : std::vector(others)) {
      for (const std::int64_t value : spec.params[i].values) {
        if (value != config.params[i].value)
          others.emplace_back(config).params[i] = spec.params[i].with(value);
        if (others.size() * spec.params[macro].values.size() > most_compiles) return true;
      }
    }
  }
  return std::ranges::any_of(others, [&](KernelConfig config) {
    const Compiled& first = provider.function(config);
    return std::ranges::any_of(spec.params[macro].values, [&](std::int64_t value) {
      config.params[macro] = spec.params[macro].with(value);
      const Compiled& other = provider.function(config);
      return other.ok() != first.ok() || other.kernel.code_hash != first.kernel.code_hash;
    });
  });
}

}  // namespace

void check_arguments(const Spec& spec, const KernelInfo& kernel) {
  if (spec.arguments.size() != kernel.parameter_bytes.size()) {
    throw BadInput(
        "{} takes {} arguments ({}) and the spec lists {}; `autotune init` writes a spec that fits",
        spec.kernel, kernel.parameter_bytes.size(), fmt::join(kernel.parameter_types, ", "),
        spec.arguments.size());
  }
  for (std::size_t i = 0; i < spec.arguments.size(); ++i) {
    const std::string type =
        i < kernel.parameter_types.size() ? kernel.parameter_types[i] : "of an unknown type";
    if (const std::string why = mismatch(spec, spec.arguments[i], type, kernel.parameter_bytes[i]);
        !why.empty()) {
      throw BadInput("argument {} of {}, '{}', is {}: {}", i + 1, spec.kernel, spec.arguments[i].name, type,
                     why);
    }
  }
}

Spec with_symbol_counts(Spec spec, const KernelInfo& kernel, const Sources& sources) {
  for (Buffer& buffer : spec.buffers) {
    if (!buffer.is_symbol) continue;
    const auto symbol = std::ranges::find_if(
        kernel.symbols, [&](const Symbol& other) { return other.is_named(buffer.name); });
    if (symbol != kernel.symbols.end()) {
      if (buffer.count.empty()) fill_whole_variable(spec, buffer, symbol->bytes);
    } else if (buffer.count.empty() ||
               !sources.mentions(unqualified_name(buffer.name))) {  // another variant may use it
      const std::vector<std::string> names = names_in(kernel.symbols, &Symbol::name);
      throw BadInput(
          "{} uses no variable '{}'; {}{}", spec.kernel, buffer.name, suggest(buffer.name, names),
          spec.alternatives.empty() ? "" : "; if only an alternative uses it, give it a \"count\"");
    }
  }
  if (const std::string missing = missing_symbol(spec, kernel); !missing.empty())
    throw BadInput("{}", missing);
  return spec;
}

void check_alternatives(const Spec& spec, const SourceUnit& unit, KernelProvider& provider) {
  for (const auto& [value, kernel] : spec.alternatives) {
    KernelConfig config = spec.baseline;
    config.params.front() = spec.params.front().with(value);
    const Compiled& compiled = provider.function(config);
    // An alternative may reject the baseline's template arguments, but its name must be a kernel's.
    if (compiled.error.starts_with(marker_file)) unit.require(compiled, config);
    if (!compiled.ok() ||
        compiled.kernel.parameter_bytes == provider.function(spec.baseline).kernel.parameter_bytes)
      continue;
    throw BadInput("the alternative {} takes ({}), unlike {}; give both the same parameters", kernel,
                   fmt::join(compiled.kernel.parameter_types, ", "), spec.kernel);
  }
}

void check_named_values(const Spec& spec, const Sources& sources) {
  for (const Parameter& parameter : spec.params) {
    for (const auto& [value, name] : parameter.cpp_names) {
      if (sources.definitions_of(name).empty()) continue;
      throw BadInput(
          "{0} is a value of {1} and also a macro, which a generated header cannot tell from its expansion; "
          "list the number that it stands for, or declare it with `constexpr` or `using`",
          name, parameter.name);
    }
  }
}

bool may_have_limits(const Sources& sources) {
  return std::ranges::any_of(
      std::array{"__launch_bounds__", "__cluster_dims__", "__block_size__", "this_grid", "__attribute__"},
      [&](const char* token) { return sources.mentions(token); });
}

Spec with_kernel_limits(Spec spec, const KernelInfo& kernel) {
  spec.rule.cluster = kernel.resources.cluster;
  spec.rule.cooperative = spec.rule.cooperative || kernel.syncs_grid;
  if (!spec.baseline_block_given && !spec.rule.block_is_compiled) {
    spec.baseline.block = kernel.required_block.value_or(spec.baseline.block);
    while (std::cmp_greater(spec.baseline.block.volume(), kernel.resources.max_threads) &&
           shrink(spec.baseline.block))
      continue;
  }
  return with_allowed_baseline(std::move(spec));
}

Spec with_allowed_baseline(Spec spec) {
  if (spec.rule.cooperative && spec.can_cap_grid()) spec.baseline.waves = 1;
  if (spec.baseline_block_given) return spec;
  const SpecFormulas spec_formulas(spec, 1);
  const auto is_allowed = [&](const KernelConfig& config) {
    const std::string clause = spec_formulas.violated(config, spec.sizes.front());
    return clause.empty() || mentions(clause, "sm_count");
  };
  for (KernelConfig smaller = spec.baseline; !is_allowed(spec.baseline) && shrink(smaller.block);) {
    if (is_allowed(smaller)) spec.baseline = smaller;
  }
  return spec;
}

void check_macros(const Spec& spec, const Sources& sources, KernelProvider& provider) {
  for (std::size_t i = 0; i < spec.params.size(); ++i) {
    const Parameter& macro = spec.params[i];
    if (macro.kind != Parameter::Kind::macro) continue;
    if (sources.mentions(macro.name) && (macro.values.size() == 1 || may_change_code(spec, i, provider)))
      continue;
    throw BadInput(
        "the macro {} never changes the code of {}; check its spelling, or move it to \"params\" if only the "
        "spec's expressions use it",
        macro.name, spec.kernel);
  }
}

std::vector<std::string> unused_parameters(const Spec& spec) {
  std::vector<std::string> texts = spec.where;
  texts.insert(texts.end(), spec.rule.extent.begin(), spec.rule.extent.end());
  texts.push_back(spec.rule.shared_bytes);
  for (const Buffer& buffer : spec.buffers) texts.push_back(buffer.count);
  add_expressions(spec.arguments, texts);
  std::vector<std::string> unused = spec.rule.params;
  std::erase_if(unused, [&](const std::string& name) {
    return spec.picks_function(name) ||
           std::ranges::any_of(texts, [&](const std::string& text) { return mentions(text, name); });
  });
  return unused;
}

}  // namespace autotune
