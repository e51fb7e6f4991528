#pragma once

#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/kernel_code.hpp"

namespace autotune::analysis {

/// Decodes the bodies of functions, one after another, into one KernelCode. It resolves every name to a
/// register, a variable or an instruction. It only records calls, which decode_kernel links afterwards.
class FunctionDecoder {
 public:
  /// A decoded function. Its formals are the variables of its results, and then of its parameters.
  struct Function {
    int start = 0;
    std::vector<int> formals;
  };
  struct Call {
    int instruction = 0;
    const PtxDefinition* callee = nullptr;
    std::vector<int> actuals;  // They are variables, in the order of Function::formals.
  };

  FunctionDecoder(const PtxModule& module, KernelCode& code) : module_(module), code_(code) {}

  Function decode(const PtxDefinition& function);
  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }

  /// Records that `text` is not understood, unless something else was before.
  void give_up(std::string_view text);

 private:
  /// What is declared between one pair of braces.
  struct Scope {
    std::unordered_map<std::string_view, Operand> names;
    std::unordered_map<std::string_view, PtxVariable> register_sets;  // by the `%r` of `%r<8>`
    std::unordered_map<std::string_view, int> labels;
    std::vector<std::pair<int, std::string_view>> open_branches;  // Their labels may come later.
  };

  Operand declare(const PtxVariable& variable);
  Operand add_variable(const PtxVariable& variable);
  void read_directive(PtxLexer& lexer);
  void read_instruction(std::string_view first, PtxLexer& lexer);
  void read_operands(PtxLexer& lexer, Instruction& instruction);
  void read_call(PtxLexer& lexer);
  Operand read_operand(PtxLexer& lexer);
  Operand resolve(std::string_view name);
  Operand special_register(std::string_view name);
  void close_scope();

  const PtxModule& module_;
  KernelCode& code_;
  int file_ = 0;
  std::vector<Scope> scopes_;
  std::map<const PtxDefinition*, Operand> globals_;
  std::vector<Call> calls_;
};

}  // namespace autotune::analysis
