#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <autotune/detail/rule.hpp>

namespace autotune {

struct SyntaxNode;

/// Expressions parsed against one scope, into one array of nodes.
class Formulas {
 public:
  /// `scope` names the variables by slot; an empty name leaves its slot unused.
  explicit Formulas(std::vector<std::string> scope);

  /// Parses `text` and returns its root. Throws BadInput.
  int add(std::string_view text);
  int add(detail::Op op, int a, int b, int c = 0);
  int add_constant(std::int64_t value);

  /// Throws BadInput on an overflow or a bad division, naming the expression.
  [[nodiscard]] std::int64_t evaluate(int root, const detail::Variables& variables) const;

  /// Whether the formula reads a slot in [first, first + count).
  [[nodiscard]] bool reads(int root, int first, int count) const;

  [[nodiscard]] const std::vector<detail::Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<std::string>& scope() const { return scope_; }

 private:
  /// The variables, depth and size of the tree under a node.
  struct Summary {
    std::uint64_t slots = 0;
    int depth = 0;
    int operations = 0;
  };

  int compile(const SyntaxNode& node);
  int compile_variable(const std::string& name);
  int compile_operation(const SyntaxNode& node);
  int compile_call(const SyntaxNode& node);
  int add(const detail::Node& node, const Summary& summary);

  std::vector<std::string> scope_;
  std::vector<detail::Node> nodes_;
  std::vector<Summary> summaries_;
  std::map<int, std::string> texts_;  // of the roots that were parsed
};

}  // namespace autotune
