#include "helpers/program.hpp"

#include "helpers/paths.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace autotune::test {

Ran run_command(const std::vector<std::string>& command, const RunIn& in) {
  const TemporaryFolder folder;
  const fs::path errors = folder.path() / "stderr";
  std::vector<std::string> arguments{"/bin/sh", "-c", R"(exec "$@" 2>"$0")", errors};
  arguments.insert(arguments.end(), command.begin(), command.end());
  CommandResult finished = run({arguments, in.folder, in.environment});
  return {finished.status, std::move(finished.output), read_file(errors)};
}

Ran run_autotune(std::vector<std::string> arguments, const RunIn& in) {
  arguments.insert(arguments.begin(), program_path());
  return run_command(arguments, in);
}

}  // namespace autotune::test
