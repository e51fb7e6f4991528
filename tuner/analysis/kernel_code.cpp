#include "analysis/kernel_code.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "analysis/function_decoder.hpp"

namespace autotune::analysis {
namespace {

using Functions = std::map<const PtxDefinition*, FunctionDecoder::Function>;

/// Points each call at its function, and makes its actual parameters the same variables as the function's
/// formal ones. The driver's printf and assert do not look at the launch, so they count as computations.
void link_calls(FunctionDecoder& decoder, const Functions& functions, KernelCode& code) {
  std::vector<int> formal_of(code.variables.size());
  std::iota(formal_of.begin(), formal_of.end(), 0);
  std::vector<bool> is_bound(code.variables.size());
  for (const auto& [definition, function] : functions) {
    for (const int formal : function.formals) is_bound[formal] = true;
  }
  for (const auto& [index, callee, actuals] : decoder.calls()) {
    Instruction& call = code.instructions[index];
    const auto found = functions.find(callee);
    if (found == functions.end() || found->second.formals.size() != actuals.size()) {
      const bool is_harmless =
          callee != nullptr && (callee->name == "vprintf" || callee->name == "__assertfail");
      call.op = is_harmless ? Op::compute : Op::unknown;
      if (callee != nullptr) call.name = callee->name;
      continue;
    }
    call.target = found->second.start;
    for (std::size_t i = 0; i < actuals.size(); ++i) {
      if (is_bound[actuals[i]]) decoder.give_up("an argument that two calls share");
      is_bound[actuals[i]] = true;
      formal_of[actuals[i]] = found->second.formals[i];
    }
  }
  for (Instruction& instruction : code.instructions) {
    for (Operand& input : instruction.inputs) {
      if (input.kind == Operand::Kind::variable) input.index = formal_of[input.index];
    }
  }
}

/// The compiler reads a struct parameter through a register that holds its address. This names the parameter
/// in such loads.
void name_parameters_in_loads(KernelCode& code) {
  std::vector<int> assignments(code.register_bits.size());
  std::vector<Operand> address_in(code.register_bits.size());
  for (const Instruction& instruction : code.instructions) {
    for (const int result : instruction.results) {
      if (result == Instruction::none) continue;
      ++assignments[result];
      if (instruction.op == Op::move && instruction.space == StateSpace::generic)
        address_in[result] = instruction.inputs.front();
    }
  }
  for (Instruction& load : code.instructions) {
    if (load.op != Op::load || load.space != StateSpace::parameter) continue;
    Operand& address = load.inputs.front();
    if (address.kind != Operand::Kind::reg || assignments[address.index] != 1) continue;
    const Operand& held = address_in[address.index];
    if (held.kind == Operand::Kind::variable && held.bits == 0 &&
        std::cmp_less(held.index, code.parameter_count))
      address = held;
  }
}

/// Keeps the parameters of functions in registers, one for each field. A parameter stays in memory if its
/// address is taken, or if it is read in other pieces than it is written in.
class ParameterPromoter {
 public:
  explicit ParameterPromoter(KernelCode& code) : code_(code), stays_in_memory_(code.variables.size()) {
    for (const Instruction& instruction : code.instructions) note_uses(instruction);
    const Fields::value_type* previous = nullptr;
    for (const Fields::value_type& field : fields_) {
      const auto [variable, offset] = field.first;
      if (previous != nullptr && previous->first.first == variable &&
          previous->first.second + code_.register_bits[previous->second] / 8 > offset)
        stays_in_memory_[variable] = true;
      previous = &field;
    }
  }

  void rewrite() {
    std::vector<Instruction> rewritten;
    std::vector<int> new_place;
    rewritten.reserve(code_.instructions.size());
    for (Instruction& instruction : code_.instructions) {
      new_place.push_back(static_cast<int>(rewritten.size()));
      if (!is_field_access(instruction) || stays_in_memory_[instruction.inputs.front().index]) {
        rewritten.push_back(std::move(instruction));
        continue;
      }
      for (int lane = 0; lane < instruction.lanes; ++lane) rewritten.push_back(as_move(instruction, lane));
    }
    for (Instruction& instruction : rewritten) {
      if (instruction.target != Instruction::none) instruction.target = new_place[instruction.target];
    }
    code_.instructions = std::move(rewritten);
  }

 private:
  using Fields = std::map<std::pair<int, std::int64_t>, int>;  // from a variable and an offset to a register

  [[nodiscard]] bool is_field_access(const Instruction& access) const {
    constexpr std::int64_t largest_offset = 1 << 20;
    if (access.space != StateSpace::parameter || (access.op != Op::load && access.op != Op::store))
      return false;
    const Operand& address = access.inputs.front();
    const std::size_t values = access.op == Op::load ? access.results.size() : access.inputs.size() - 1;
    return address.kind == Operand::Kind::variable &&
           std::cmp_greater_equal(address.index, code_.parameter_count) &&
           std::cmp_equal(values, access.lanes) && access.type.bits >= 8 && access.type.bits <= 64 &&
           access.offset >= 0 && access.offset < largest_offset;
  }

  static Fields::key_type field_of(const Instruction& access, int lane) {
    return {access.inputs.front().index, access.offset + lane * access.type.bits / 8};
  }

  void note_uses(const Instruction& instruction) {
    const bool is_access = is_field_access(instruction);
    for (std::size_t i = is_access ? 1 : 0; i < instruction.inputs.size(); ++i) {
      const Operand& input = instruction.inputs[i];
      if (input.kind == Operand::Kind::variable) stays_in_memory_[input.index] = true;
    }
    for (int lane = 0; is_access && lane < instruction.lanes; ++lane) {
      const auto [field, is_new] =
          fields_.try_emplace(field_of(instruction, lane), static_cast<int>(code_.register_bits.size()));
      if (is_new) code_.register_bits.push_back(instruction.type.bits);
      if (code_.register_bits[field->second] != instruction.type.bits)
        stays_in_memory_[field->first.first] = true;
    }
  }

  /// A load may widen and a store may narrow, so both become conversions.
  [[nodiscard]] Instruction as_move(const Instruction& access, int lane) const {
    const int field = fields_.at(field_of(access, lane));
    const Type type{access.type.is_signed() ? Type::Kind::signed_integer : Type::Kind::unsigned_integer,
                    access.type.bits};
    Instruction move{.op = Op::convert,
                     .type = type,
                     .source_type = type,
                     .guard = access.guard,
                     .guard_is_negated = access.guard_is_negated,
                     .name = access.name};
    move.results = {access.op == Op::load ? access.results[lane] : field};
    move.inputs = {access.op == Op::load ? Operand{.kind = Operand::Kind::reg, .index = field}
                                         : access.inputs[lane + 1]};
    return move;
  }

  KernelCode& code_;
  Fields fields_;
  std::vector<bool> stays_in_memory_;  // by variable
};

/// A reverse postorder of the control flow. A function comes between its first call and what follows that.
std::vector<int> order_of(const std::vector<Instruction>& instructions) {
  std::vector<int> order;
  std::vector<std::uint8_t> edges_taken(instructions.size());
  std::vector<bool> is_seen(instructions.size());
  std::vector<int> path;
  const auto visit = [&](int index) {
    if (index == Instruction::none || is_seen[index]) return;
    is_seen[index] = true;
    path.push_back(index);
  };
  for (visit(0); !path.empty();) {
    const int index = path.back();
    const Instruction& instruction = instructions[index];
    const bool ends =
        instruction.op == Op::branch || instruction.op == Op::leave || instruction.op == Op::exit;
    const int next = ends && instruction.guard == Instruction::none ? Instruction::none : index + 1;
    // The edge that is followed first ends up last in the order.
    const bool is_call = instruction.op == Op::call;
    const int edge = edges_taken[index]++;
    if (edge == 0) visit(is_call ? next : instruction.target);
    if (edge == 1) visit(is_call ? instruction.target : next);
    if (edge < 2) continue;
    order.push_back(index);
    path.pop_back();
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace

KernelCode decode_kernel(const PtxModule& module, const PtxDefinition& kernel) {
  KernelCode code{.parameter_count = kernel.results.size() + kernel.parameters.size(),
                  .required_block = kernel.required_block,
                  .has_clusters = kernel.cluster.has_value()};
  FunctionDecoder decoder(module, code);
  decoder.decode(kernel);
  Functions functions;
  for (const PtxDefinition* used : module.reachable_from(kernel)) {
    if (used->kind == PtxDefinition::Kind::function && !used->body.empty())
      functions[used] = decoder.decode(*used);
  }
  link_calls(decoder, functions, code);
  name_parameters_in_loads(code);
  ParameterPromoter(code).rewrite();
  code.order = order_of(code.instructions);
  return code;
}

std::optional<KernelCode> code_of(const Compiled& compiled) {
  const PtxModule module(compiled.ptx);
  const PtxDefinition* entry = module.find(compiled.kernel.entry);
  return entry != nullptr ? std::optional(decode_kernel(module, *entry)) : std::nullopt;
}

}  // namespace autotune::analysis
