#include "output/header/tables_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

namespace autotune {
namespace {

template <class Range, class Spell>
std::vector<std::string> spell_each(const Range& items, Spell spell) {
  std::vector<std::string> texts;
  std::ranges::transform(items, std::back_inserter(texts), spell);
  return texts;
}

template <class Range>
std::string braced(const Range& integers) {
  return fmt::format("{{{}}}", fmt::join(spell_each(integers, integer_literal), ", "));
}

std::string braced(const Dims& dims) { return fmt::format("{{{}, {}, {}}}", dims.x, dims.y, dims.z); }

/// Each method returns an initializer, after defining whatever that refers to.
class Writer {
 public:
  Writer(const Tables& tables, std::vector<std::string> last_params)
      : tables_(tables), last_params_(std::move(last_params)) {}

  std::string write() {
    const detail::Kernel& kernel = tables_.kernel();
    const std::string untuned = define("Table", table(*kernel.untuned));
    const std::string tuned =
        list("Table", spell_each(kernel.tables, [&](const detail::Table& t) { return table(t); }));
    return text_ + fmt::format("inline constexpr Kernel tables{{{}, {}, &{}}};\n",
                               string_literal(kernel.name), tuned, untuned);
  }

 private:
  /// Defines a constant with this value, unless an equal one exists, and returns its name.
  std::string define(const std::string& type, const std::string& initializer, const char* brackets = "") {
    std::string& name = defined_[type + brackets + initializer];
    if (name.empty()) {
      name = fmt::format("part_{}", defined_.size());
      text_ += fmt::format("inline constexpr {} {}{}{};\n", type, name, brackets, initializer);
    }
    return name;
  }

  std::string array(const std::string& type, const std::vector<std::string>& items) {
    return define(type, fmt::format("{{\n    {}}}", fmt::join(items, ",\n    ")), "[]");
  }

  std::string list(const std::string& type, const std::vector<std::string>& items) {
    return items.empty() ? "{}" : fmt::format("{{{}, {}}}", array(type, items), items.size());
  }

  std::string rule(const detail::Rule& rule) {
    const std::string nodes =
        array("Node", spell_each(tables_.nodes_of(rule), [](const detail::Node& node) {
                return fmt::format("{{Op{{{}}}, {}, {}, {}, {}}}", static_cast<int>(node.op), node.a, node.b,
                                   node.c, integer_literal(node.value));
              }));
    const std::string conditions =
        list("Condition", spell_each(rule.conditions, [](const detail::Condition& condition) {
               return fmt::format("{{{}, {}}}", condition.formula, string_literal(condition.failure));
             }));
    return fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}, {}}}", nodes, rule.axis_count, rule.counts_threads,
                       braced(rule.extent), rule.shared_bytes, conditions, rule.max_grid,
                       braced(rule.cluster), rule.cooperative);
  }

  std::string choice(const detail::Choice& c) {
    std::vector<std::string> values = spell_each(c.params, integer_literal);
    std::ranges::copy_backward(last_params_, values.end());
    const std::string params = list("std::int64_t", values);
    // A shortcut has the parameters' values folded in.
    const detail::Shortcut shortcut = last_params_.empty() ? c.shortcut : detail::Shortcut{};
    return fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}, {{{}, {}, {}, {}}}, {}, {}}}", braced(c.block),
                       c.waves, c.blocks_per_sm, c.carveout, c.max_shared_bytes, params, c.form,
                       c.substitutable, braced(shortcut.limit), braced(shortcut.axis),
                       braced(shortcut.divisor), shortcut.shared_bytes, c.max_steps, braced(c.max_size));
  }

  std::string table(const detail::Table& table) {
    const std::string its_rule = define("Rule", rule(*table.rule));
    const std::string baseline = choice(table.baseline);
    const std::string sizes =
        list("TunedSize", spell_each(table.sizes, [&](const detail::TunedSize& tuned) {
               const std::string slow = list("Size", spell_each(tuned.slow_sizes, braced<detail::Size>));
               return fmt::format("{{{}, {}, {}, {}, {}}}", braced(tuned.size), tuned.up_to,
                                  tuned.valid_at_other_sizes, choice(tuned.choice), slow);
             }));
    return fmt::format("{{{}, {}, {}, &{}, {}, {}, {}, {}, {}}}", string_literal(table.gpu),
                       table.compute_capability, table.sm_count, its_rule, baseline, sizes,
                       table.has_carveouts, table.architecture, table.relocatable);
  }

  const Tables& tables_;
  std::vector<std::string> last_params_;
  std::map<std::string, std::string> defined_;
  std::string text_;
};

}  // namespace

std::string source_of(const Tables& tables, const std::vector<std::string>& last_params) {
  return Writer(tables, last_params).write();
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = byte >= ' ' && byte <= '~' && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", byte);
  }
  return literal + '"';
}

std::string integer_literal(std::int64_t value) {
  return value == INT64_MIN ? "(-9223372036854775807 - 1)" : std::to_string(value);
}

}  // namespace autotune
