#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/block_freedom.hpp"
#include "core/element.hpp"
#include "core/gpu.hpp"

namespace autotune {

/// A `__constant__` or `__device__` variable that a kernel refers to.
struct Symbol {
  std::string name;  // in C++
  std::string mangled;
  std::uint64_t bytes = 0;
  bool is_constant = false;
  bool is_initialized = false;

  /// Whether `other` is its name, with or without the namespaces.
  [[nodiscard]] bool is_named(const std::string& other) const {
    return name == other || name.ends_with("::" + other);
  }
};

/// A number or a pointer within a parameter. A struct, a vector or an array has one for each that it holds.
struct ScalarField {
  std::string name;  // It is a path such as "gain.x" or "weights[2]", and is empty for a whole parameter.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_pointer = false;
  /// The type of a number. For a pointer, it is the target's element type, if the target has only one.
  std::optional<Element> element;
  bool points_to_const = false;
  /// For a pointer, these describe one of what it points to. An array of numbers is one field there.
  std::vector<ScalarField> target{};
  std::uint64_t target_bytes = 0;
  std::map<std::string, std::int64_t> enumerators{};  // It is empty unless the number is an enum.
};

/// What the compiler's output says of one kernel.
struct KernelInfo {
  std::string entry;
  std::vector<std::string> parameter_types;  // as the demangler spells them: "float const*"
  std::vector<std::uint64_t> parameter_bytes;
  std::vector<Symbol> symbols;
  Resources resources;
  std::string code_hash;
  BlockAnalysis blocks;
  std::optional<Dims> required_block;  // from __block_size__
  bool uses_dynamic_shared = false;
  bool syncs_grid = false;
  bool prints = false;
  std::vector<std::string> functions;       // the mangled names of the kernel and of all that it calls
  std::set<std::string> undefined_symbols;  // what it uses that another file must define

  LaunchBounds bounds{};          // They are as its PTX has them. `min_blocks` is 0 if it does not say.
  bool limits_registers = false;  // It has __maxnreg__, which cannot go with launch bounds.
  std::string
      instructions_hash{};  // Unlike `code_hash`, it is the same for two bounds that give the same code.
  /// It reads the result of an atomic, or has a fence or a volatile load, so it may wait for other threads.
  bool may_wait = false;
  /// It uses no variable of its module and no function pointer, so a copy in another module does the same.
  bool is_self_contained = false;
};

/// The other source files that a kernel was linked with, as a fingerprint needs them.
struct LinkedSources {
  std::map<std::string, std::string> hashes;
  std::vector<std::string> flags;
  std::vector<std::string> paths;
};

/// The result of one compile.
struct Compiled {
  std::string error;  // the compiler's words; empty on success
  std::string cubin;
  std::string jit_image;  // If the program holds only PTX for the GPU, this is loaded in place of the cubin.
  LinkedSources linked;
  KernelInfo kernel;
  std::string ptx;
  std::vector<std::vector<ScalarField>> parameter_fields;  // Only a request for the fields fills this.

  double compile_seconds = 0;  // It is kept in the cache, so it says what a similar compile would take.
  /// Only a function from a batch has this. It is the code_hash that the batch gave the baseline, and is
  /// empty if the function must be compiled again, alone.
  std::string baseline_hash_in_batch{};

  [[nodiscard]] bool ok() const { return error.empty(); }
};

}  // namespace autotune
