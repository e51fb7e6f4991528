#pragma once

#include <optional>
#include <vector>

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
};

/// Whether memory that a kernel takes as this type can hold pointers. Two indices in a row may look like one.
bool may_hold_pointers(std::optional<Element> element);

/// Lists the words of the arguments that point into captured memory.
std::vector<PointerUse> find_pointer_uses(const CapturedLaunch& launch, const Compiled& function);

}  // namespace autotune
