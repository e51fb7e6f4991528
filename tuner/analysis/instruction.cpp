#include "analysis/instruction.hpp"

#include <algorithm>
#include <unordered_map>

namespace autotune::analysis {
namespace {

/// Every instruction that the analyses may take for harmless is listed here. All others are `unknown`.
Op op_named(std::string_view name) {
  static const std::unordered_map<std::string_view, Op> ops = [] {
    std::unordered_map<std::string_view, Op> all{
        {"mov", Op::move},       {"cvta", Op::move},      {"cvt", Op::convert},     {"add", Op::add},
        {"sub", Op::subtract},   {"mul", Op::multiply},   {"mad", Op::multiply},    {"div", Op::divide},
        {"rem", Op::remainder},  {"neg", Op::negate},     {"abs", Op::absolute},    {"min", Op::minimum},
        {"max", Op::maximum},    {"shl", Op::shift_left}, {"shr", Op::shift_right}, {"and", Op::bit_and},
        {"or", Op::bit_or},      {"xor", Op::bit_xor},    {"not", Op::bit_not},     {"bfe", Op::extract_bits},
        {"setp", Op::compare},   {"selp", Op::select},    {"ld", Op::load},         {"ldu", Op::load},
        {"st", Op::store},       {"atom", Op::atomic},    {"red", Op::atomic},      {"tex", Op::texture},
        {"tld4", Op::texture},   {"txq", Op::texture},    {"suld", Op::surface},    {"sust", Op::surface},
        {"sured", Op::surface},  {"suq", Op::surface},    {"bra", Op::branch},      {"call", Op::call},
        {"ret", Op::leave},      {"exit", Op::exit},      {"trap", Op::exit},       {"bar", Op::barrier},
        {"barrier", Op::barrier}};
    for (const char* exchange : {"shfl", "vote", "match", "redux"}) all[exchange] = Op::warp_exchange;
    for (const char* other :
         {"addc", "subc", "madc",     "mul24", "mad24",  "sad",      "popc",     "clz",      "bfind",
          "fns",  "brev", "bfi",      "bmsk",  "szext",  "dp4a",     "dp2a",     "copysign", "testp",
          "fma",  "rcp",  "sqrt",     "rsqrt", "sin",    "cos",      "lg2",      "ex2",      "tanh",
          "set",  "slct", "cnot",     "lop3",  "shf",    "prmt",     "vadd",     "vsub",     "vmin",
          "vmax", "vmad", "vabsdiff", "fence", "membar", "prefetch", "isspacep", "nanosleep"})
      all[other] = Op::compute;
    return all;
  }();
  const auto found = ops.find(name);
  return found == ops.end() ? Op::unknown : found->second;
}

std::optional<Relation> comparison_named(std::string_view word) {
  if (word == "eq") return Relation::equal;
  if (word == "ne") return Relation::not_equal;
  if (word == "lt" || word == "lo") return Relation::less;
  if (word == "le" || word == "ls") return Relation::less_equal;
  if (word == "gt" || word == "hi") return Relation::greater;
  if (word == "ge" || word == "hs") return Relation::greater_equal;
  return std::nullopt;
}

/// Applies a modifier that is neither a type nor a space. Returns false if it is not understood.
bool apply_modifier(std::string_view word, Instruction& instruction) {
  Op& op = instruction.op;
  if (const auto comparison = op == Op::compare ? comparison_named(word) : std::nullopt) {
    instruction.comparison = *comparison;
  } else if (op == Op::multiply && (word == "wide" || word == "hi")) {
    op = word == "wide" ? Op::multiply_wide : Op::multiply_high;
  } else if (op == Op::barrier && word == "warp") {
    op = Op::warp_exchange;
  } else if (instruction.accesses_memory() && (word == "v2" || word == "v4" || word == "v8")) {
    instruction.lanes = word[1] - '0';
  } else {
    return (op == Op::multiply && word == "lo") || (op == Op::move && word == "to");
  }
  return true;
}

}  // namespace

Instruction decode_opcode(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  Instruction instruction{.op = op_named(stem), .name = name};
  bool has_other_modifier = false;
  for (std::string_view rest = name.substr(stem.size()); !rest.empty();) {
    const std::string_view word = rest.substr(1, rest.find('.', 1) - 1);
    rest.remove_prefix(word.size() + 1);
    if (const Type type = type_named(word); type.bits > 0) {
      (instruction.type.bits == 0 ? instruction.type : instruction.source_type) = type;
    } else if (const auto space = space_named(word)) {
      instruction.space = *space;
    } else if (!apply_modifier(word, instruction)) {
      has_other_modifier = true;
    }
    if (word == "async") instruction.op = Op::unknown;
  }

  // Without `.sync`, a shuffle or a vote is among whichever lanes happen to run together.
  if (instruction.op == Op::warp_exchange && name.find(".sync") == std::string_view::npos)
    instruction.op = Op::unknown;
  // A modifier such as `.sat` or `.cc` changes the arithmetic.
  const bool is_plain = !has_other_modifier && instruction.type.is_integer() &&
                        (instruction.op != Op::convert || instruction.source_type.is_integer());
  if (instruction.is_integer_arithmetic() && !is_plain) instruction.op = Op::compute;
  return instruction;
}

}  // namespace autotune::analysis
