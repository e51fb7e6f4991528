#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "core/architectures.hpp"
#include "core/values.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::cli {
namespace {

constexpr const char* examples = R"(Examples:
  autotune run --tune -- ./app                             a program as it is: no source, no rebuild
  autotune run --apply -- ./app                            the same binary, with the winners that are proved
  autotune capture -o captures -- ./app                    keep its costliest launches
  autotune --capture captures/saxpy                        tune one, here or on another machine
  autotune --kernel add                                    a built-in kernel
  autotune --source saxpy.cu --kernel saxpy --size 16M     yours, with its arguments guessed
  autotune init saxpy.cu --kernel saxpy > saxpy.tune.json  the same guesses, as a spec to edit
  autotune --spec saxpy.tune.json --profiles profiles
  autotune lookup --kernel add --size 1e6 --gpu h100
  autotune occupancy --registers 64 --shared-bytes 16K --gpu a100

`autotune COMMAND --help` lists a command's flags.
Exit status: 0 done, 1 the answer is no, 2 bad input, 3 no usable GPU or toolkit, 130 interrupted.)";

[[noreturn]] void refuse_extra(const CLI::App& command, const std::string& extra) {
  if (!extra.starts_with('-')) {
    if (takes_program(command.get_name()))
      throw BadInput("the program goes after `--`: autotune {} -- {}", command.get_name(), extra);
    throw BadInput("unexpected '{}'; a value goes after its flag, and `autotune {} --help` lists them", extra,
                   command.get_name());
  }
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  const std::string flag = extra.substr(0, extra.find('='));
  throw BadInput("{} has no flag {}; {}", command.get_name(), flag, suggest(flag, names));
}

bool is_cuda_file(std::string_view text) { return text.ends_with(".cu") || text.ends_with(".cuh"); }

Command printing(std::string text) {
  return [text = std::move(text)](const Options&) {
    print(text);
    return 0;
  };
}

}  // namespace

Command parse_command_line(std::vector<std::string> arguments, Options& options) {
  CLI::App app(
      "Finds the fastest correct launch configuration of a CUDA kernel, and gives programs a lookup.",
      "autotune");
  app.allow_extras()->require_subcommand(1);
  const Commands commands = add_commands(app, options);
  app.footer(examples);
  app.set_version_flag("--version", "autotune " AUTOTUNE_VERSION);

  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  if (arguments.empty() || arguments[0] == "--help" || arguments[0] == "-h" || arguments[0] == "help") {
    return printing(app.help() + '\n');
  }
  if (arguments[0] == "--version") return printing(app.version() + '\n');
  if (is_cuda_file(arguments[0]))
    throw BadInput("to tune a kernel in that file, write --source {}", arguments[0]);
  if (arguments[0].starts_with('-')) arguments.insert(arguments.begin(), "tune");
  const auto chosen = std::ranges::find(commands, arguments[0],
                                        [](const auto& command) { return command.first->get_name(); });
  if (chosen == commands.end()) {
    std::vector<std::string> names;
    for (const auto& command : commands) names.push_back(command.first->get_name());
    throw BadInput("there is no command '{}'; {}", arguments[0], suggest(arguments[0], names));
  }

  if (const auto dashes = std::ranges::find(arguments, "--");
      takes_program(arguments[0]) && dashes != arguments.end()) {
    options.program.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::ranges::reverse(arguments);  // CLI11 takes them in reverse.
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return printing(chosen->first->help("autotune"));
  } catch (const CLI::ParseError& error) {
    throw BadInput("{}; see `autotune {} --help`", error.what(), chosen->first->get_name());
  }
  if (const auto extras = app.remaining(true); !extras.empty()) refuse_extra(*chosen->first, extras.front());
  if (!(options.timeout > 0)) throw BadInput("--timeout takes a number of seconds, such as 10");
  if (std::error_code ignored;
      fs::exists(options.profiles, ignored) && !fs::is_directory(options.profiles, ignored)) {
    throw BadInput("--profiles {} is a file; pass a writable folder of profiles", options.profiles);
  }
  if (is_cuda_file(options.kernel))
    throw BadInput("--kernel takes a name; for a file, write --source {}", options.kernel);
  // Bad values are refused now, and not after a compile.
  const bool takes_imported_gpus = chosen->first->get_name() == "export";
  if (!options.gpu.empty() && !takes_imported_gpus) (void)describe_gpu(options.gpu);
  if (!options.budget.empty()) (void)parse_budget(options.budget);
  for (const std::string& size : options.sizes) (void)parse_size(size);
  return chosen->second;
}

}  // namespace autotune::cli
