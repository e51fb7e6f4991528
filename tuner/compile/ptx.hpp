#pragma once

#include <string>
#include <string_view>

#include "compile/compiled.hpp"

namespace autotune {

/// C++ that, after a source file, makes the compiler resolve `address` and write the kernel's mangled name
/// and type into the PTX. So overloads, templates and unnamed namespaces need no code of ours.
std::string entry_marker(const std::string& address);

/// The file name that the compiler reports errors in the marker under.
inline constexpr std::string_view marker_file = "the kernel's name";

/// Everything in KernelInfo but what only the cubin has. Throws BadInput if the marker names no kernel.
KernelInfo read_ptx(std::string_view ptx);

/// `name` itself if it is not mangled.
std::string demangle(const std::string& name);

}  // namespace autotune
