#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include <autotune/dims.hpp>

#include "analysis/ptx_lexer.hpp"

namespace autotune::analysis {

/// One of PTX's state spaces. An address in `generic` may point into any of the others.
enum class StateSpace : std::uint8_t { generic, global, constant, shared, local, parameter, registers };

/// The space that a word such as `shared` or `param::entry` names.
std::optional<StateSpace> space_named(std::string_view word);

/// A type such as `s32`, `f64` or `pred`.
struct Type {
  enum class Kind : std::uint8_t { none, unsigned_integer, signed_integer, floating_or_packed };
  Kind kind = Kind::none;
  std::uint8_t bits = 0;

  [[nodiscard]] bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] bool is_integer() const { return is_signed() || kind == Kind::unsigned_integer; }
};

/// Untyped bits and predicates count as unsigned integers. A word that is no type gives `none`.
Type type_named(std::string_view word);

/// A variable, a parameter or a set of registers, as in `.shared .align 4 .b8 tile[1024]`.
struct PtxVariable {
  std::string_view name;
  StateSpace space = StateSpace::generic;
  Type type;
  std::uint64_t bytes = 0;           // It is 0 for `tile[]`.
  std::uint64_t register_count = 0;  // It is 8 for `%r<8>`, which declares %r0 to %r7.
  bool is_vector = false;
};

/// Reads a variable's directives, its name and its dimensions.
PtxVariable read_variable(PtxLexer& lexer);

/// A kernel, a function or a variable at the top level of a module.
struct PtxDefinition {
  enum class Kind : std::uint8_t { variable, function, kernel };
  Kind kind = Kind::variable;
  std::string_view name;
  int file = 0;  // Files that are linked together are numbered, since each may have private names.
  bool is_extern = false;
  std::string_view body;  // It is a function's code or a variable's initialiser, and may be empty.

  PtxVariable variable;
  std::vector<PtxVariable> parameters;
  std::vector<PtxVariable> results;
  std::string_view directives;         // It is the text between a function's parameters and its brace.
  int min_blocks = 0;                  // from `.minnctapersm`
  std::optional<Dims> max_block;       // from `.maxntid`
  std::optional<Dims> required_block;  // from `.reqntid`
  std::optional<Dims> cluster;         // from `.reqnctapercluster`
};

/// The top level of PTX text, which may hold several files one after another. A function's body stays text
/// until KernelCode decodes it, so a large file costs little. The text must outlive the module.
///
///     const PtxModule module(ptx);
///     for (const PtxDefinition* used : module.reachable_from(*module.find("_Z5saxpyifPKfPf"))) ...
///
/// Any text is accepted. What is not PTX just defines nothing.
class PtxModule {
 public:
  explicit PtxModule(std::string_view text);

  [[nodiscard]] const std::vector<PtxDefinition>& definitions() const { return definitions_; }

  /// What `name` means in that file, or null. A definition is preferred to a declaration.
  [[nodiscard]] const PtxDefinition* find(std::string_view name, int file = 0) const;

  /// `root`, and every function and variable that it names, directly or through another.
  [[nodiscard]] std::vector<const PtxDefinition*> reachable_from(const PtxDefinition& root) const;

 private:
  std::vector<PtxDefinition> definitions_;
  std::map<std::string_view, std::vector<std::size_t>> by_name_;
};

}  // namespace autotune::analysis
