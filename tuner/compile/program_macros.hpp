// A launch can depend on a tuned macro, so a lookup must know the value that the program's kernel has.
#pragma once

#include <map>
#include <string>

#include "compile/flags.hpp"
#include "compile/sources.hpp"
#include "core/spec.hpp"

namespace autotune {

/// Maps a macro's name to a decimal number, to a name, or to `unknown_macro_value`.
using MacroValues = std::map<std::string, std::string>;

/// This stands for a value that only a compiler could tell, such as an expression.
inline constexpr const char* unknown_macro_value = "?";

/// Returns what the source gives each tuned macro that the build leaves undefined. It leaves out a macro that
/// the source cannot be compiled without.
MacroValues default_macros(const Spec& spec, const Sources& sources);

/// Returns the tuned macros that the flags define. A tuned register limit is listed as `max_registers`.
MacroValues macros_in_flags(const Spec& spec, const Flags& flags);

}  // namespace autotune
