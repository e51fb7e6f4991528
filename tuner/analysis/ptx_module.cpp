#include "analysis/ptx_module.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

namespace autotune::analysis {
namespace {

/// No GPU has a variable this large. Sizes stop here, so that no arithmetic on them overflows.
constexpr std::uint64_t most_variable_bytes = std::uint64_t{1} << 40U;

std::uint64_t times(std::uint64_t bytes, std::uint64_t count) {
  return count != 0 && bytes > most_variable_bytes / count ? most_variable_bytes : bytes * count;
}

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> set) {
  return std::ranges::find(set, token) != set.end();
}

/// Reads `(.param .u32 a, .param .u64 b)`, if that comes next.
std::vector<PtxVariable> read_parameters(PtxLexer& lexer) {
  std::vector<PtxVariable> parameters;
  if (!lexer.take_if("(") || lexer.take_if(")")) return parameters;
  do {
    parameters.push_back(read_variable(lexer));
  } while (lexer.take_if(","));
  lexer.take_if(")");
  return parameters;
}

/// Reads the numbers of `.maxntid 128, 1, 1`.
Dims read_dims(PtxLexer& lexer) {
  constexpr std::uint64_t longest_side = 1U << 20U;
  std::array<unsigned, 3> sides{1, 1, 1};
  for (unsigned& side : sides) {
    const auto number = ptx_number(lexer.peek());
    if (!number) break;
    side = static_cast<unsigned>(std::clamp<std::uint64_t>(*number, 1, longest_side));
    lexer.take();
    if (!lexer.take_if(",")) break;
  }
  return {sides[0], sides[1], sides[2]};
}

/// Returns the text from the next token through `end`.
std::string_view read_through(PtxLexer& lexer, std::string_view end) {
  const char* const start = lexer.peek().data();
  lexer.skip_past(end);
  return {start, lexer.peek().data()};
}

void read_function(PtxLexer& lexer, PtxDefinition& function) {
  if (lexer.take_if(".attribute")) lexer.skip_past(")");
  lexer.take_if(")");
  function.results = read_parameters(lexer);
  function.name = lexer.take();
  function.parameters = read_parameters(lexer);
  const char* const directives = lexer.peek().data();
  while (!lexer.at_end() && !lexer.take_if(";")) {
    const std::string_view token = lexer.take();
    if (token == ".maxntid") function.max_block = read_dims(lexer);
    if (token == ".minnctapersm") function.min_blocks = static_cast<int>(read_dims(lexer).x);
    if (token == ".reqntid") function.required_block = read_dims(lexer);
    if (token == ".reqnctapercluster") function.cluster = read_dims(lexer);
    if (token == ".pragma") lexer.skip_past(";");
    if (token != "{") continue;
    function.directives = {directives, token.data()};
    function.body = read_through(lexer, "}");
    return;
  }
}

}  // namespace

std::optional<StateSpace> space_named(std::string_view word) {
  word = word.substr(0, word.find(':'));
  if (word == "global") return StateSpace::global;
  if (word == "const") return StateSpace::constant;
  if (word == "shared") return StateSpace::shared;
  if (word == "local") return StateSpace::local;
  if (word == "param") return StateSpace::parameter;
  if (word == "reg") return StateSpace::registers;
  return std::nullopt;
}

Type type_named(std::string_view word) {
  using enum Type::Kind;
  if (word.size() < 2) return {};
  if (const auto bits = ptx_number(word.substr(1)); bits && *bits >= 8 && *bits <= 128 && *bits % 8 == 0) {
    const auto width = static_cast<std::uint8_t>(*bits);
    if (word.front() == 'f' || (word.front() == 'b' && width > 64)) return {floating_or_packed, width};
    if (word.front() == 's' && width <= 64) return {signed_integer, width};
    if ((word.front() == 'u' || word.front() == 'b') && width <= 64) return {unsigned_integer, width};
  }
  if (word == "pred") return {unsigned_integer, 1};
  if (word == "bf16") return {floating_or_packed, 16};
  if (word == "f32x2") return {floating_or_packed, 64};
  if (word == "tf32" || word.ends_with("x2") || word.ends_with("x4")) return {floating_or_packed, 32};
  return {};
}

PtxVariable read_variable(PtxLexer& lexer) {
  PtxVariable variable;
  std::uint64_t lanes = 1;
  while (lexer.peek().starts_with('.')) {
    // Directives may be written with no space between them, as in `.reg.b32`.
    for (std::string_view words = lexer.take().substr(1); !words.empty();) {
      const std::string_view word = words.substr(0, words.find('.'));
      words.remove_prefix(std::min(word.size() + 1, words.size()));
      if (variable.space == StateSpace::generic)
        variable.space = space_named(word).value_or(StateSpace::generic);
      if (const Type type = type_named(word); type.bits > 0) variable.type = type;
      if (is_one_of(word, {"v2", "v4", "v8"})) lanes = static_cast<std::uint64_t>(word[1] - '0');
      if (word == "align") lexer.take();
      if (word == "attribute") lexer.skip_past(")");
    }
    lexer.take_if(")");
  }
  variable.is_vector = lanes > 1;
  variable.bytes = lanes * variable.type.bits / 8;
  if (is_ptx_name(lexer.peek())) variable.name = lexer.take();
  if (lexer.take_if("<")) {
    variable.register_count = ptx_number(lexer.take()).value_or(0);
    lexer.take_if(">");
  }
  while (lexer.take_if("[")) {
    variable.bytes = times(variable.bytes, ptx_number(lexer.peek()).value_or(0));
    lexer.skip_past("]");
  }
  return variable;
}

PtxModule::PtxModule(std::string_view text) {
  PtxLexer lexer(text);
  int files = 0;
  bool is_extern = false;
  while (!lexer.at_end()) {
    const std::string_view token = lexer.peek();
    PtxDefinition definition{.file = std::max(files - 1, 0), .is_extern = is_extern};
    is_extern = token == ".extern";
    if (token == ".entry" || token == ".func") {
      lexer.take();
      definition.kind = token == ".entry" ? PtxDefinition::Kind::kernel : PtxDefinition::Kind::function;
      read_function(lexer, definition);
    } else if (is_one_of(token, {".global", ".const", ".shared", ".local"})) {
      definition.variable = read_variable(lexer);
      definition.name = definition.variable.name;
      if (lexer.take_if("=")) definition.body = read_through(lexer, ";");
    } else {
      if (token == ".version") ++files;
      if (lexer.take() == "{") lexer.skip_past("}");  // It opens a section of debug information.
    }
    if (!is_ptx_name(definition.name)) continue;
    by_name_[definition.name].push_back(definitions_.size());
    definitions_.push_back(std::move(definition));
  }
}

const PtxDefinition* PtxModule::find(std::string_view name, int file) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  return &definitions_[*std::ranges::max_element(found->second, {}, [&](std::size_t index) {
    const PtxDefinition& definition = definitions_[index];
    return std::tuple(!definition.is_extern, definition.file == file, !definition.body.empty());
  })];
}

std::vector<const PtxDefinition*> PtxModule::reachable_from(const PtxDefinition& root) const {
  std::vector<const PtxDefinition*> reached{&root};
  std::set<const PtxDefinition*> seen{&root};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const PtxDefinition& user = *reached[next];
    std::string_view previous = user.kind == PtxDefinition::Kind::variable ? "=" : ";";
    for (PtxLexer lexer(user.body); !lexer.at_end(); previous = lexer.take()) {
      // A variable may have the name of an instruction, such as `exit`.
      if (previous == ";" || previous == ":" || !is_ptx_name(lexer.peek()) || lexer.peek().front() == '%')
        continue;
      const PtxDefinition* used = find(lexer.peek(), user.file);
      if (used != nullptr && seen.insert(used).second) reached.push_back(used);
    }
  }
  return reached;
}

}  // namespace autotune::analysis
