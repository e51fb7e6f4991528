// What the steps of spec_from_t1 share.
#pragma once

#include <set>

#include "interop/python_formula.hpp"
#include "interop/t1_spec.hpp"

namespace autotune {

struct T1Parameter {
  std::string name;
  Json values;                // a list, with each value once
  std::size_t preferred = 0;  // the index of its Default
  std::string index_name;     // where its values are variants: the key that numbers them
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
  std::set<std::string> taken;     // names in the spec

  template <class... Args>
  void lose(fmt::format_string<Args...> format, Args&&... args) {
    lost.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Loses each other key of `object` that has a value.
  void lose_all_but(const Field& object, std::string_view place,
                    std::initializer_list<std::string_view> keys);

  /// `name`, with underscores added until the spec has no other such name.
  std::string claim(std::string name);
  [[nodiscard]] const T1Parameter* parameter(std::string_view name) const;

  /// A number or a string of Python. `ProblemSize[i]` is a size, and in `max(p)` or `p[i]` a parameter stands
  /// for the list of its values.
  [[nodiscard]] SyntaxNode expression(const Json& value) const;
  [[nodiscard]] std::string formula(const Field& field) const;
};

/// A member that is there and not null.
std::optional<Field> find_given(const Field& object, const std::string& key);

/// In parentheses, unless it is one name or number.
std::string grouped(const std::string& formula);

/// A formula as a spec would have it: a number where it is one.
Json formula_json(const std::string& formula);

// In this order.
void carry_parameters(T1Context& context);
void carry_launch(T1Context& context);
void carry_conditions(T1Context& context);
void carry_arguments(T1Context& context);

}  // namespace autotune
