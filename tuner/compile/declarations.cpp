#include "compile/declarations.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <span>

#include "compile/tokens.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> set) {
  return std::ranges::find(set, token) != set.end();
}

std::string join_tokens(Tokens tokens) {
  std::string text;
  for (const std::string_view token : tokens) {
    if (!text.empty() && is_identifier_char(token.front()) &&
        (is_identifier_char(text.back()) || text.back() == '*'))
      text += ' ';
    text += token;
  }
  return text;
}

Declaration::Parameter parse_parameter(std::string_view text) {
  std::vector<std::string_view> tokens = tokenize(text.substr(0, text.find('=')));
  std::erase_if(tokens, [](std::string_view token) {
    return is_one_of(token, {"__restrict__", "__restrict", "__grid_constant__"});
  });
  const auto bracket = std::ranges::find(tokens, "[");
  const Tokens front(tokens.begin(), bracket);
  const auto is_qualifier = [](std::string_view token) {
    return is_one_of(token, {"const", "volatile", "struct", "enum", "typename"});
  };
  const auto words = std::ranges::count_if(front, std::not_fn(is_qualifier));
  const bool named = words > 1 && is_identifier(front.back()) && front[front.size() - 2] != "::" &&
                     !is_one_of(front.back(), {"const", "int", "long", "short", "char", "float", "double"});
  return {
      join_tokens(front.first(front.size() - (named ? 1 : 0))) + join_tokens(Tokens(bracket, tokens.end())),
      named ? std::string(front.back()) : ""};
}

/// `tokens` starts at the `<` after `template`.
std::vector<Declaration::Parameter> parse_template_parameters(Tokens tokens) {
  std::size_t end = 0;
  for (int depth = 0; end < tokens.size() && (end == 0 || depth > 0) && tokens[end] != "="; ++end)
    depth += (tokens[end] == "<" ? 1 : 0) - (tokens[end] == ">" ? 1 : 0);
  if (end < 2) return {};
  const bool at_default = end < tokens.size() && tokens[end] == "=";
  std::vector<std::string> texts =
      split_arguments(join_tokens(tokens.subspan(1, end - (at_default ? 1 : 2))));
  if (at_default && !texts.empty()) texts.pop_back();
  std::vector<Declaration::Parameter> parameters(texts.size());
  std::ranges::transform(texts, parameters.begin(), parse_parameter);
  return parameters;
}

std::string ask_for_arguments(const std::string& name,
                              const std::vector<Declaration::Parameter>& parameters) {
  std::vector<std::string> arguments;
  bool has_value = false;
  for (const auto& [type, parameter] : parameters) {
    const bool is_type = mentions(type, "class") || mentions(type, "typename");
    has_value |= !is_type;
    arguments.push_back(is_type ? "float" : parameter);
    if (arguments.back().empty()) arguments.back() = "1";
  }
  return fmt::format("'{0}' is a template; give its arguments, as in {0}<{1}>{2}", name,
                     fmt::join(arguments, ", "),
                     has_value ? ", with a number or the name of one of \"params\" for each value" : "");
}

/// `tokens` runs from the start of a declaration to its body. The last parentheses hold the parameters,
/// since attributes such as __launch_bounds__ come before the name.
std::optional<Declaration> parse_declaration(Tokens tokens, const std::vector<std::string>& scopes) {
  if (!tokens.empty() && tokens.back() == "noexcept") tokens = tokens.first(tokens.size() - 1);
  if (std::ranges::find(tokens, "__global__") == tokens.end() || tokens.back() != ")") return std::nullopt;
  std::size_t open = tokens.size();
  for (int depth = 0; open > 0 && (open == tokens.size() || depth > 0);) {
    --open;
    depth += (tokens[open] == ")" ? 1 : 0) - (tokens[open] == "(" ? 1 : 0);
  }
  if (open == 0 || !is_identifier(tokens[open - 1])) return std::nullopt;
  std::size_t first = open - 1;
  while (first >= 2 && tokens[first - 1] == "::") first -= 2;

  Declaration declaration;
  for (const std::string& scope : scopes) declaration.name += scope.empty() ? "" : scope + "::";
  declaration.name += join_tokens(tokens.subspan(first, open - first));
  if (const auto keyword = std::ranges::find(tokens, "template"); keyword != tokens.end())
    declaration.template_parameters = parse_template_parameters(Tokens(keyword + 1, tokens.end()));
  for (const std::string& text :
       split_arguments(join_tokens(tokens.subspan(open + 1, tokens.size() - open - 2)))) {
    if (text != "void") declaration.parameters.push_back(parse_parameter(text));
  }
  return declaration;
}

void scan(const SourceFile& file, std::vector<Declaration>& found) {
  std::vector<std::string> scopes;  // for each open brace: its namespace, or nothing
  std::vector<std::string_view> statement;
  bool in_directive = false;
  for (const std::string_view token : file.tokens) {
    if (in_directive || token == "#") {
      in_directive = token != "\n";
    } else if (!is_one_of(token, {"{", "}", ";"})) {
      statement.push_back(token);
    } else {
      if (const auto declaration = parse_declaration(statement, scopes)) {
        const auto earlier = std::ranges::find(found, declaration->signature(), &Declaration::signature);
        if (earlier == found.end()) {
          found.push_back(*declaration);
        } else if (token == "{") {
          *earlier = *declaration;
        }
      }
      const auto keyword = std::ranges::find(statement, "namespace");
      if (token == "{")
        scopes.push_back(keyword == statement.end() ? "" : join_tokens(Tokens(keyword + 1, statement.end())));
      if (token == "}" && !scopes.empty()) scopes.pop_back();
      statement.clear();
    }
  }
}

}  // namespace

std::string Declaration::signature() const {
  std::vector<std::string> types(parameters.size());
  std::ranges::transform(parameters, types.begin(), &Parameter::type);
  return fmt::format("{}({})", name, fmt::join(types, ", "));
}

KernelName::KernelName(std::string_view text) : function(trim(text)) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = function.find(unnamed)) != std::string::npos;)
    function.erase(at, unnamed.size());
  if (function.starts_with("void ")) function.erase(0, 5);

  int depth = 0;
  std::size_t open = 0;
  for (std::size_t i = 0; i < function.size() && depth >= 0; ++i) {
    if (function[i] == '(' && depth++ == 0) open = i;
    if (function[i] == ')') --depth;
  }
  const bool has_comment =
      function.find("//") != std::string::npos || function.find("/*") != std::string::npos;
  if (function.empty() || depth != 0 || has_comment ||
      function.find_first_of(";{}#\"\\\r\n") != std::string::npos) {
    throw BadInput(
        "'{}' is not a kernel's name; write one such as saxpy, ops::scale<float, 4> or add(float*, int)",
        text);
  }
  if (function.ends_with(')')) {
    parameters = function.substr(open);
    function.erase(open);
  }
  plain = trim(std::string_view(function).substr(0, function.find('<')));
  if (plain.starts_with("::")) plain.erase(0, 2);
}

std::vector<Declaration> declared_kernels(const Sources& sources) {
  std::vector<Declaration> found;
  for (const SourceFile& file : sources.files()) scan(file, found);
  return found;
}

std::string explain_unresolved(const KernelName& kernel, const std::vector<Declaration>& declarations) {
  std::vector<std::string> names;
  std::vector<std::string> overloads;
  std::optional<std::vector<Declaration::Parameter>> template_parameters;
  for (const Declaration& declaration : declarations) {
    if (std::ranges::find(names, declaration.name) == names.end()) names.push_back(declaration.name);
    if (declaration.name != kernel.plain) continue;
    overloads.push_back(declaration.signature());
    template_parameters = declaration.template_parameters;
  }
  if (overloads.size() > 1) {
    return fmt::format("'{}' is overloaded; pick one by naming its parameter types, as one of:\n  {}",
                       kernel.plain, fmt::join(overloads, "\n  "));
  }
  if (template_parameters) return ask_for_arguments(kernel.plain, *template_parameters);
  if (!overloads.empty()) return {};
  if (names.empty())
    return fmt::format("there is no kernel '{}': the file declares no __global__ function", kernel.plain);
  const auto qualified = std::ranges::find_if(
      names, [&](const std::string& name) { return name.ends_with("::" + kernel.plain); });
  return fmt::format("there is no kernel '{}'; {}", kernel.plain,
                     qualified != names.end() ? fmt::format("did you mean '{}'?", *qualified)
                                              : suggest(kernel.plain, names));
}

}  // namespace autotune
