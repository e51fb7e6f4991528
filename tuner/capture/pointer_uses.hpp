#pragma once

#include <optional>
#include <vector>

#include "analysis/argument_uses.hpp"
#include "capture/capture.hpp"
#include "core/compiled.hpp"

namespace autotune {

/// What a kernel's signature and its PTX say of a pointer among the arguments of a captured launch.
struct PointerUse {
  ArgumentPointer pointer;
  std::size_t region = 0;
  std::optional<Element> element;
  bool is_const = false;
  bool is_only_read = false;  // The PTX shows that.
  bool is_written = false;    // The PTX shows that too, and with none, neither is known.
  bool reads_only_numbers = false;
};

/// Two small integers in a row can look like an address, so a capture may find pointers in an array of
/// numbers. This says whether a kernel's code, all of which must be understood, shows that it reads only
/// numbers there. The `declared` type must agree, since a kernel may copy a struct's pointers in pieces.
bool reads_only_numbers(std::optional<Element> declared, const analysis::ArgumentUse& use);

/// Lists the words of the arguments that point into captured memory.
std::vector<PointerUse> find_pointer_uses(const CapturedLaunch& launch, const Compiled& function);

}  // namespace autotune
