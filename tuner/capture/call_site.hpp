// Finds the line of a program that launches a kernel. The program only notes its stack, and the slow search
// of debug information happens after it has ended.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "capture/capture.hpp"

namespace autotune {

/// The calling thread's return addresses, innermost first, without those in the driver, CUPTI, the CUDA
/// runtime's library and autotune.
std::vector<const void*> program_frames();

/// The same frames, in a form that outlasts the process.
std::vector<StackFrame> current_stack();

/// The script's line, such as "train.py:40", if the calling thread is running Python. Otherwise it is empty.
std::string current_python_line();

/// The innermost line of a traceback, as `faulthandler` prints one, that is not in an installed package.
std::string line_in_traceback(std::string_view traceback);

/// Returns "app.cu:12", or "main" where there is no debug information, or "app+0x4a10" where there are no
/// symbols or `addr2line` is missing. It skips the code that nvcc puts between a `<<< >>>` of `symbol` and
/// the driver.
std::string site_in_stack(const std::vector<StackFrame>& stack, const std::string& symbol);

}  // namespace autotune
