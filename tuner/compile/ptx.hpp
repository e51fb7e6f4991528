#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compile/declarations.hpp"
#include "core/compiled.hpp"

namespace autotune {

/// Returns C++ that, appended to a source file, makes the compiler resolve `kernel`. It adds an empty kernel,
/// the marker, whose mangled name holds the type and the name of the real one. So the compiler handles
/// overloads, templates and unnamed namespaces for us. No device code takes the kernel's address, because
/// that would change its machine code. A file can have several markers, each with its own `suffix`.
std::string entry_marker(const KernelName& kernel, const std::string& suffix = {});

/// C++ expressions for the addresses of the kernel and its marker. NVRTC has no host code to take them in,
/// and is given them as name expressions.
std::array<std::string, 2> kernel_addresses(const KernelName& kernel, const std::string& suffix = {});

/// The file name that the compiler reports errors in the marker under.
inline constexpr std::string_view marker_file = "the kernel's name";

/// Fills in all of KernelInfo but what read_cubin adds. Throws BadInput if the marker names no kernel, or one
/// that launches kernels itself. `ptx` may hold several modules, one after another.
KernelInfo read_ptx(std::string_view ptx);

/// The same for the marker with this suffix.
KernelInfo read_marked_ptx(std::string_view ptx, const std::string& suffix);

/// Removes the kernels that the markers with these suffixes name, but for that of the suffix `kept`.
std::string with_one_marked_kernel(std::string_view ptx, const std::vector<std::string>& suffixes,
                                   const std::string& kept);

/// Does what read_ptx does for a kernel that is known by its mangled name. It leaves the parameters' types
/// empty.
KernelInfo read_ptx(std::string_view ptx, const std::string& entry);

/// Returns the PTX with these bounds on one kernel, in place of any that it has. The result is good for that
/// kernel alone. Throws BadInput if it is not there.
std::string with_launch_bounds(std::string_view whole_ptx, const std::string& entry,
                               const LaunchBounds& bounds);

/// The mangled names of the kernels in `ptx` that cannot wait for another kernel's threads.
std::set<std::string> kernels_that_never_wait(std::string_view ptx);

/// Whether any function in `ptx` needs a symbol from another file.
bool has_undefined_symbols(std::string_view ptx);

}  // namespace autotune
