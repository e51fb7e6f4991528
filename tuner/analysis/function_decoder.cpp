#include "analysis/function_decoder.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/gpu.hpp"

namespace autotune::analysis {
namespace {

/// Real code nests a few scopes deep. The limit keeps the time of a name's lookup constant.
constexpr std::size_t deepest_scope = 64;

/// Skips the operands of `.loc 2 122 3, function_name label+4, inlined_at 1 11 3`, which has no semicolon.
void skip_location(PtxLexer& lexer) {
  while (true) {
    if (lexer.take_if("function_name") || ptx_number(lexer.peek()).has_value()) {
      lexer.take();
    } else if (!lexer.take_if(",") && !lexer.take_if("+") && !lexer.take_if("inlined_at")) {
      return;
    }
  }
}

/// Whether an instruction's first operand is written. An address never is.
bool has_results(const Instruction& instruction, std::string_view first_token) {
  if (first_token == "[" || instruction.name.starts_with("nanosleep")) return false;
  return !instruction.name.starts_with("bar") || instruction.name.find(".red") != std::string_view::npos;
}

/// Whether an instruction has the operands that the analyses expect of its op.
bool has_usual_operands(const Instruction& instruction) {
  const std::size_t inputs = instruction.inputs.size();
  if (instruction.results.size() != 1) return false;
  switch (instruction.op) {
    case Op::move:
    case Op::convert:
    case Op::negate:
    case Op::absolute:
    case Op::bit_not: return inputs == 1;
    case Op::multiply:
    case Op::multiply_wide:
    case Op::multiply_high: return inputs == 2 || inputs == 3;
    case Op::extract_bits:
    case Op::select: return inputs == 3;
    default: return inputs == 2;
  }
}

}  // namespace

void FunctionDecoder::give_up(std::string_view text) {
  if (code_.not_understood.empty()) code_.not_understood = text.empty() ? "the end" : text.substr(0, 100);
}

FunctionDecoder::Function FunctionDecoder::decode(const PtxDefinition& function) {
  Function decoded{static_cast<int>(code_.instructions.size())};
  file_ = function.file;
  scopes_.assign(1, {});
  for (const auto* formals : {&function.results, &function.parameters}) {
    for (PtxVariable formal : *formals) {
      if (std::exchange(formal.space, StateSpace::parameter) != StateSpace::parameter) give_up(formal.name);
      decoded.formals.push_back(declare(formal).index);
    }
  }

  for (PtxLexer lexer(function.body); !lexer.at_end() && !scopes_.empty();) {
    if (lexer.peek().starts_with('.')) {
      read_directive(lexer);
      continue;
    }
    const std::string_view token = lexer.take();
    if (token == "{" && scopes_.size() < deepest_scope) {
      scopes_.emplace_back();
    } else if (token == "}") {
      close_scope();
    } else if (lexer.take_if(":")) {
      scopes_.back().labels[token] = static_cast<int>(code_.instructions.size());
    } else if (token != ";") {
      read_instruction(token, lexer);
    }
  }
  if (!scopes_.empty()) give_up(function.name);
  while (!scopes_.empty()) close_scope();
  code_.instructions.push_back(decode_opcode("ret"));
  return decoded;
}

void FunctionDecoder::close_scope() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (const auto& [branch, label] : scope.open_branches) {
    if (const auto found = scope.labels.find(label); found != scope.labels.end()) {
      code_.instructions[branch].target = found->second;
    } else if (!scopes_.empty()) {
      scopes_.back().open_branches.emplace_back(branch, label);
    } else {
      code_.instructions[branch].op = Op::unknown;
    }
  }
}

Operand FunctionDecoder::add_variable(const PtxVariable& variable) {
  code_.variables.push_back({variable.name, variable.space, variable.bytes});
  return {.kind = Operand::Kind::variable, .index = static_cast<int>(code_.variables.size()) - 1};
}

Operand FunctionDecoder::declare(const PtxVariable& variable) {
  if (variable.space != StateSpace::registers)
    return scopes_.back().names[variable.name] = add_variable(variable);
  if (variable.is_vector || variable.type.bits == 0) give_up(variable.name);
  if (variable.register_count > 0) {
    scopes_.back().register_sets[variable.name] = variable;
    return {};
  }
  code_.register_bits.push_back(variable.type.bits);
  return scopes_.back().names[variable.name] = {.kind = Operand::Kind::reg,
                                                .index = static_cast<int>(code_.register_bits.size()) - 1};
}

void FunctionDecoder::read_directive(PtxLexer& lexer) {
  const std::string_view directive = lexer.peek();
  if (lexer.take_if(".loc")) {
    skip_location(lexer);
  } else if (space_named(directive.substr(1, directive.find('.', 1) - 1))) {
    PtxVariable variable = read_variable(lexer);
    declare(variable);
    while (lexer.take_if(",")) {
      const PtxVariable next = read_variable(lexer);
      if (variable.space != StateSpace::registers) give_up(next.name);
      variable.name = next.name;
      variable.register_count = next.register_count;
      declare(variable);
    }
    if (lexer.peek() != ";") give_up(variable.name);
    lexer.skip_past(";");
  } else {
    if (directive != ".pragma") give_up(directive);
    lexer.skip_past(";");
  }
}

void FunctionDecoder::read_instruction(std::string_view first, PtxLexer& lexer) {
  const bool is_guarded = first == "@";
  const bool is_negated = is_guarded && lexer.take_if("!");
  const Operand guard = is_guarded ? resolve(lexer.take()) : Operand{};
  Instruction& instruction =
      code_.instructions.emplace_back(decode_opcode(is_guarded ? lexer.take() : first));
  if (guard.kind == Operand::Kind::reg) instruction.guard = guard.index;
  if (guard.kind != Operand::Kind::reg && is_guarded) give_up(instruction.name);
  instruction.guard_is_negated = is_negated;

  if (instruction.op == Op::branch) {
    scopes_.back().open_branches.emplace_back(static_cast<int>(code_.instructions.size()) - 1, lexer.take());
  } else if (instruction.op == Op::call) {
    read_call(lexer);
  } else {
    read_operands(lexer, instruction);
  }
  if (lexer.peek() != ";") give_up(instruction.name);
  lexer.skip_past(";");

  if (instruction.is_integer_arithmetic() && !has_usual_operands(instruction)) instruction.op = Op::compute;
  const bool needs_address = instruction.op >= Op::load && instruction.op <= Op::surface;
  if (needs_address && instruction.inputs.empty()) instruction.op = Op::unknown;
}

void FunctionDecoder::read_operands(PtxLexer& lexer, Instruction& instruction) {
  bool is_result = has_results(instruction, lexer.peek());
  for (int depth = 0; !lexer.at_end() && lexer.peek() != ";";) {
    const std::string_view token = lexer.peek();
    if (is_ptx_name(token) || token == "-" || (token.front() >= '0' && token.front() <= '9')) {
      const Operand operand = lexer.take_if("_") ? Operand{} : read_operand(lexer);
      if (!is_result) instruction.inputs.push_back(operand);
      if (!is_result) continue;
      instruction.results.push_back(operand.kind == Operand::Kind::reg ? operand.index : Instruction::none);
      continue;
    }
    lexer.take();
    if (token == "+" && !instruction.inputs.empty() && !is_result) {
      const Operand offset = read_operand(lexer);
      Operand& base = instruction.inputs.back();
      if (offset.kind != Operand::Kind::constant) give_up(instruction.name);
      if (depth > 0 && instruction.inputs.size() == 1) {
        instruction.offset = static_cast<std::int64_t>(offset.bits);
      } else if (base.kind == Operand::Kind::variable) {
        base.bits += offset.bits;
      } else if (depth == 0) {
        give_up(instruction.name);
      }
    } else if (token == "{" || token == "[") {
      ++depth;
    } else if (token == "}" || token == "]") {
      --depth;
    } else if (token == ",") {
      is_result = is_result && depth > 0;
    } else if (token == "!" || token == "|") {
      if (instruction.is_integer_arithmetic()) instruction.op = Op::compute;
    } else {
      give_up(instruction.name);
    }
  }
}

// A call looks like `call.uni (retval0), function, (param0, param1);`.
void FunctionDecoder::read_call(PtxLexer& lexer) {
  Call call{static_cast<int>(code_.instructions.size()) - 1};
  while (!lexer.at_end() && lexer.peek() != ";") {
    const std::string_view token = lexer.take();
    if (token == "(") {
      while (is_ptx_name(lexer.peek())) {
        const Operand actual = resolve(lexer.take());
        const bool is_parameter = actual.kind == Operand::Kind::variable &&
                                  code_.variables[actual.index].space == StateSpace::parameter &&
                                  std::cmp_greater_equal(actual.index, code_.parameter_count);
        if (is_parameter) call.actuals.push_back(actual.index);
        if (!is_parameter) give_up("an argument of a call");
        lexer.take_if(",");
      }
    } else if (token != ")" && token != ",") {
      const bool is_first_name = call.callee == nullptr;
      call.callee = module_.find(token, file_);
      if (call.callee == nullptr || !is_first_name) give_up("a call through a pointer");
    }
  }
  calls_.push_back(std::move(call));
}

Operand FunctionDecoder::read_operand(PtxLexer& lexer) {
  const bool is_negative = lexer.take_if("-");
  const std::string_view token = lexer.take();
  if (is_ptx_name(token) && !is_negative) return resolve(token);
  const auto number = ptx_number(token);
  const bool is_decimal_float = token.find('.') != std::string_view::npos && !is_ptx_name(token);
  if (!number && !is_decimal_float) give_up(token);
  return {.bits = is_negative ? 0 - number.value_or(0) : number.value_or(0)};
}

Operand FunctionDecoder::resolve(std::string_view name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  for (Scope& scope : scopes_ | std::views::reverse) {
    if (const auto found = scope.names.find(name); found != scope.names.end()) return found->second;
    const auto set = scope.register_sets.find(name.substr(0, digits));
    if (set == scope.register_sets.end()) continue;
    const std::string_view number = name.substr(digits);
    if (number.size() > 1 && number.front() == '0') give_up(name);  // ptxas reads %r01 as %r1.
    if (ptx_number(number).value_or(UINT64_MAX) >= set->second.register_count) continue;
    code_.register_bits.push_back(set->second.type.bits);
    return scope.names[name] = {.kind = Operand::Kind::reg,
                                .index = static_cast<int>(code_.register_bits.size()) - 1};
  }
  if (name == "WARP_SZ") return {.bits = warp_size};
  if (name.starts_with('%')) return special_register(name);
  const PtxDefinition* definition = module_.find(name, file_);
  if (definition == nullptr) {
    give_up(name);
    return {};
  }
  const auto [known, is_new] = globals_.try_emplace(definition);
  if (is_new) known->second = add_variable(definition->variable);
  return known->second;
}

Operand FunctionDecoder::special_register(std::string_view name) {
  constexpr std::array<std::string_view, 4> stems{"%tid.", "%ntid.", "%ctaid.", "%nctaid."};
  Operand operand{.kind = Operand::Kind::special};
  const auto* const stem = std::ranges::find(stems, name.substr(0, name.size() - 1));
  if (stem != stems.end() && name.back() >= 'x' && name.back() <= 'z') {
    operand.special = static_cast<Special>(stem - stems.begin());
    operand.index = name.back() - 'x';
  } else if (name == "%laneid") {
    operand.special = Special::lane;
  } else {
    code_.other_specials.push_back(name);
  }
  code_.specials_read |= KernelCode::special_bit(operand.special, operand.index);
  return operand;
}

}  // namespace autotune::analysis
