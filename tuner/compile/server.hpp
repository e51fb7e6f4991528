// The helper process that CompilePool runs. NVRTC scales much better in processes than in threads, and a
// compiler that crashes there loses only one config.
#pragma once

#include <string>
#include <string_view>

#include "compile/request.hpp"
#include "core/compiled.hpp"
#include "support/channel.hpp"

namespace autotune {

/// The argument that makes the `autotune` program this helper.
inline constexpr std::string_view compile_server_command = "internal-compile";

/// Reports a failure in the result's `error` instead of throwing.
Compiled compile(const CompileRequest& request);

/// Answers requests until the channel closes.
void serve_compiles(Channel& channel);

std::string encode(const CompileRequest& request);
std::string encode(const Compiled& compiled);
Compiled decode_compiled(std::string_view bytes);

}  // namespace autotune
