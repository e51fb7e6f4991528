// The state that the steps of spec_from_t1 share.
#pragma once

#include <set>

#include "interop/python_formula.hpp"
#include "interop/t1_spec.hpp"

namespace autotune {

struct T1Parameter {
  std::string name;
  Json values;                // a list, with each value once
  std::size_t preferred = 0;  // the index of its Default
  std::string index_name;     // If its values become variants, this is the key that numbers them.
};

struct T1Context {
  Field space;   // ConfigurationSpace
  Field kernel;  // KernelSpecification
  SourceMentions source_mentions;

  Json spec = Json::object();
  std::vector<std::string> lost;
  std::vector<T1Parameter> parameters;
  PythonScope scope;
  std::vector<std::string> sizes;  // the spec's expression for each item of ProblemSize
  std::set<std::string> taken;     // the names already used in the spec

  template <class... Args>
  void lose(fmt::format_string<Args...> format, Args&&... args) {
    lost.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Reports as lost each key of `object` that has a value and is not in `keys`.
  void lose_all_but(const Field& object, std::string_view place,
                    std::initializer_list<std::string_view> keys);

  /// Reserves `name` in the spec, adding underscores until it is unique, and returns the result.
  std::string claim(std::string name);
  [[nodiscard]] const T1Parameter* parameter(std::string_view name) const;

  /// Parses a number, or a string that holds Python. `ProblemSize[i]` is a size, and in `max(p)` or `p[i]` a
  /// parameter stands for the list of its values.
  [[nodiscard]] SyntaxNode expression(const Json& value) const;
  [[nodiscard]] std::string formula(const Field& field) const;
};

/// Returns the member `key`, unless it is missing or null.
std::optional<Field> find_given(const Field& object, const std::string& key);

/// Puts a formula in parentheses, unless it is one name or number.
std::string grouped(const std::string& formula);

/// Writes a formula as a spec would, so a constant becomes a JSON number.
Json formula_json(const std::string& formula);

// Each step carries one section of the description into the spec. They must run in this order.
void carry_parameters(T1Context& context);
void carry_launch(T1Context& context);
void carry_conditions(T1Context& context);
void carry_arguments(T1Context& context);

}  // namespace autotune
