// Translates a T1 problem description into a spec. docs/t1-t4.md says what becomes of each key.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/field.hpp"

namespace autotune {

/// Tells whether the kernel's source has this name in it. The function is empty if the source was not found.
using SourceMentions = std::function<bool(std::string_view)>;

struct T1Spec {
  Json spec;                      // its "source" is the description's KernelFile, as written
  std::vector<std::string> lost;  // what did not carry over, each starting with its key
};

/// Throws BadInput where no spec could be made.
T1Spec spec_from_t1(const Field& description, const SourceMentions& source_mentions);

}  // namespace autotune
