// A program gets only the winners that its launch site and its build can use. This file tells the user what
// to change to get the others.
#pragma once

#include <string>
#include <vector>

#include "compile/sources.hpp"
#include "core/spec.hpp"
#include "profile/profile.hpp"

namespace autotune {

/// Returns a paragraph for each change that would give a program a faster config. There are none if the plain
/// lookup, in a program that is built as the baseline is, gives the fastest at every size.
std::vector<std::string> advice_for(const Spec& spec, const Sources& sources, const KernelProfile& entry,
                                    int sm_count);

}  // namespace autotune
