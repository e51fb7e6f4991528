#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "compile/server.hpp"
#include "gpu/worker/worker.hpp"
#include "spec/spec_names.hpp"
#include "support/errors.hpp"
#include "support/out_of_memory.hpp"
#include "support/process.hpp"

namespace autotune::cli {
namespace {

// This runs before the constructors of static objects, which allocate too.
[[gnu::constructor(101)]] void prepare_for_lack_of_memory() { exit_when_memory_runs_out(); }

int run_program(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == compile_server_command) {
    Channel channel = attach_to_parent();
    serve_compiles(channel);
    return 0;
  }
  if (arguments.size() == 1 && arguments[0] == worker_command) {
    set_worker_environment();
    Channel channel = attach_to_parent();
    serve_backend(channel, [](const auto& options, const auto& watchdog) {
      return std::make_unique<device::GpuBackend>(options, watchdog);
    });
    return 0;
  }
  if (arguments.size() == 2 && arguments[0] == spec_names_command) return print_spec_names(arguments[1]);
  if (arguments.empty() || !takes_program(arguments[0])) exit_on_interrupt();
  Options options;
  options.installation = Installation::of("/proc/self/exe");
  return parse_command_line(arguments, options)(options);
}

}  // namespace
}  // namespace autotune::cli

int main(int argc, char** argv) try {
  return autotune::cli::run_program({argv + 1, argv + argc});
} catch (const std::bad_alloc&) {
  autotune::exit_out_of_memory();
} catch (const std::exception& error) {
  // Any error but these two may really be a lack of memory.
  if (dynamic_cast<const autotune::BadInput*>(&error) == nullptr &&
      dynamic_cast<const autotune::Refusal*>(&error) == nullptr)
    autotune::exit_if_memory_is_short();
  autotune::cli::note(std::string("autotune: ") + error.what());
  return autotune::exit_status_of(error);
}
