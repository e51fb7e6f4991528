// The helper process that compiles. NVRTC scales much better in processes than in threads, and a compiler
// that crashes costs one config.
#pragma once

#include <string>
#include <string_view>

#include "core/compiled.hpp"
#include "compile/request.hpp"
#include "support/channel.hpp"

namespace autotune {

/// The argument that makes the `autotune` program this helper.
inline constexpr std::string_view compile_server_command = "internal-compile";

/// A failure is in the result's `error`.
Compiled compile(const CompileRequest& request);

/// Answers requests until the channel closes.
void serve_compiles(Channel& channel);

std::string encode(const CompileRequest& request);
std::string encode(const Compiled& compiled);
Compiled decode_compiled(std::string_view bytes);

}  // namespace autotune
