// The compile server on its own. If the file $CRASH_ONCE exists, it deletes it and dies on its first request.
// Given a compiler and a source file, it is a tuner that waits for that compile.
#include <csignal>

#include "compile/pool.hpp"
#include "compile/server.hpp"
#include "support/folders.hpp"
#include "support/process.hpp"

int main(int argc, char** argv) {
  if (argc == 3) {
    autotune::exit_on_interrupt();
    autotune::CompileRequest request{autotune::Toolkit::find(), {argv[2]}, "k", {"compute_90", "sm_90"}};
    request.toolkit.nvcc = argv[1];
    return autotune::CompilePool("/proc/self/exe", {}).submit(request, {}).get().ok() ? 0 : 1;
  }
  autotune::Channel channel = autotune::attach_to_parent();
  std::error_code missing;
  if (std::filesystem::remove(autotune::environment("CRASH_ONCE"), missing)) {
    channel.receive();
    return std::raise(SIGKILL);
  }
  autotune::serve_compiles(channel);
}
