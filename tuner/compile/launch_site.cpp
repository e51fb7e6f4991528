#include "compile/launch_site.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include "compile/tokens.hpp"
#include "core/formulas.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using Tokens = std::span<const std::string_view>;

bool starts_with(Tokens tokens, std::initializer_list<std::string_view> start) {
  return tokens.size() >= start.size() && std::ranges::equal(tokens.first(start.size()), start);
}

/// The tokens up to the first that ends an expression, outside all brackets.
Tokens first_expression(Tokens tokens) {
  std::size_t length = 0;
  for (int depth = 0; length < tokens.size(); ++length) {
    const std::string_view token = tokens[length];
    depth += static_cast<int>(token == "(" || token == "{") - static_cast<int>(token == ")" || token == "}");
    const bool is_end =
        token == "," || token == ";" || token == "\n" || starts_with(tokens.subspan(length), {">", ">", ">"});
    if (depth < 0 || (depth == 0 && is_end)) break;
  }
  return tokens.first(length);
}

/// Returns the tokens of a name's value, if the name between `before` and `rest` is being defined or
/// assigned.
std::optional<Tokens> value_after(std::string_view before, Tokens rest) {
  if (before == "define" || (before == "dim3" && (starts_with(rest, {"("}) || starts_with(rest, {"{"}))))
    return first_expression(rest);
  if (starts_with(rest, {"="}) && !starts_with(rest, {"=", "="})) return first_expression(rest.subspan(1));
  return std::nullopt;
}

/// Whether a name is changed in a way that this reader does not follow, as in `n *= 2` or `block.x = 8`.
bool is_changed(std::string_view before, Tokens rest) {
  if (before == "&" || (starts_with(rest, {"."}) && rest.size() > 3 && rest[2] == "=" && rest[3] != "="))
    return true;
  const bool is_operator = rest.size() > 2 && rest[0].size() == 1 &&
                           std::string_view("+-*/").find(rest[0]) != std::string_view::npos;
  return (is_operator && (rest[1] == "=" || rest[1] == rest[0])) || starts_with(rest, {"<", "<", "="}) ||
         starts_with(rest, {">", ">", "="});
}

class ConstantReader {
 public:
  ConstantReader(const Sources& sources, const std::vector<std::string>& defines)
      : sources_(sources), defines_(defines) {}

  /// The value of a number, or of a `dim3` of numbers.
  std::optional<Dims> read(Tokens tokens) {
    constexpr int most_steps = 200;  // This stops a name that is defined by itself.
    if (tokens.empty() || ++steps_ > most_steps) return std::nullopt;
    if (tokens.size() == 1 && is_identifier(tokens.front())) return value_of(tokens.front());
    if (tokens.front() == "dim3") tokens = tokens.subspan(1);
    if (starts_with(tokens, {"("}) || starts_with(tokens, {"{"})) {
      Tokens rest = tokens.subspan(1);
      std::vector<Tokens> sides;
      for (bool has_more = true; has_more && !rest.empty();) {
        rest = rest.subspan(sides.emplace_back(first_expression(rest)).size());
        has_more = starts_with(rest, {","});
        if (has_more) rest = rest.subspan(1);
      }
      if (rest.size() == 1) return sides.size() == 1 ? read(sides.front()) : read_sides(sides);
    }
    return read_arithmetic(tokens);
  }

  [[nodiscard]] bool has_divided() const { return has_divided_; }

 private:
  std::optional<Dims> read_sides(const std::vector<Tokens>& sides) {
    std::array<unsigned, 3> values{1, 1, 1};
    for (std::size_t axis = 0; axis < sides.size(); ++axis) {
      const std::optional<Dims> side = axis < values.size() ? read(sides[axis]) : std::nullopt;
      if (!side) return std::nullopt;
      values.at(axis) = side->x;
    }
    return Dims{values[0], values[1], values[2]};
  }

  std::optional<Dims> read_arithmetic(Tokens tokens) try {
    std::string text;
    for (const std::string_view token : tokens) {
      has_divided_ = has_divided_ || token == "/";
      if (!is_identifier(token)) {
        text += token == "/" ? "//" : token.substr(0, token.find_first_of("uUlL"));
      } else if (const std::optional<Dims> value = value_of(token)) {
        text += fmt::format("({})", value->x);
      } else {
        return std::nullopt;
      }
    }
    Formulas formulas({});
    const std::int64_t value = formulas.evaluate(formulas.add(text), {});
    return value > 0 && value <= INT32_MAX ? std::optional(Dims{static_cast<unsigned>(value)}) : std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;  // A spec's expressions cannot express this C++.
  }

  /// Scopes and #if are not followed, so every definition of the name must give the same value.
  std::optional<Dims> value_of(std::string_view name) {
    for (const std::string& define : defines_ | std::views::reverse) {
      if (define.starts_with(std::string(name) + '='))
        return read(tokenize(std::string_view(define).substr(name.size() + 1)));
    }
    std::optional<Dims> value;
    for (const SourceFile& file : sources_.files()) {
      for (std::size_t i = 1; i < file.tokens.size(); ++i) {
        const std::string_view before = file.tokens[i - 1];
        if (file.tokens[i] != name || before == ".") continue;
        const Tokens rest = Tokens(file.tokens).subspan(i + 1);
        if (is_changed(before, rest)) return std::nullopt;
        const std::optional<Tokens> definition = value_after(before, rest);
        if (!definition) continue;
        const std::optional<Dims> defined = read(*definition);
        if (!defined || (value && value != defined)) return std::nullopt;
        value = defined;
      }
    }
    return value;
  }

  const Sources& sources_;
  const std::vector<std::string>& defines_;
  int steps_ = 0;
  bool has_divided_ = false;
};

/// The tokens after the `<<<` that follows a kernel's name and any template arguments. It is empty if none
/// does.
Tokens launch_after(Tokens rest) {
  for (int depth = 0; !rest.empty() && rest.front() != ";"; rest = rest.subspan(1)) {
    if (depth == 0 && starts_with(rest, {"<", "<", "<"})) return rest.subspan(3);
    if (depth == 0 && rest.front() != "<") break;
    depth += static_cast<int>(rest.front() == "<") - static_cast<int>(rest.front() == ">");
  }
  return {};
}

}  // namespace

WrittenLaunch find_written_launch(const Sources& sources, const std::vector<std::string>& defines,
                                  std::string_view kernel) {
  for (const SourceFile& file : sources.files()) {
    for (std::size_t i = 0; i < file.tokens.size(); ++i) {
      const Tokens launch =
          file.tokens[i] == kernel ? launch_after(Tokens(file.tokens).subspan(i + 1)) : Tokens();
      const Tokens grid = first_expression(launch);
      if (!starts_with(launch.subspan(grid.size()), {","})) continue;
      const std::optional<Dims> block =
          ConstantReader(sources, defines).read(first_expression(launch.subspan(grid.size() + 1)));
      if (!block) continue;
      ConstantReader grid_reader(sources, defines);
      const std::optional<Dims> blocks = grid_reader.read(grid);
      return {grid_reader.has_divided() ? std::nullopt : blocks, block};
    }
  }
  return {};
}

}  // namespace autotune
