// The compile server on its own. If the file $CRASH_ONCE exists, it deletes it and dies on its first request.
#include <csignal>

#include "compile/server.hpp"
#include "system/folders.hpp"
#include "system/process.hpp"

int main() {
  autotune::Channel channel = autotune::attach_to_parent();
  std::error_code missing;
  if (std::filesystem::remove(autotune::environment("CRASH_ONCE"), missing)) {
    channel.receive();
    return std::raise(SIGKILL);
  }
  autotune::serve_compiles(channel);
}
