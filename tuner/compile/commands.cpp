#include "compile/commands.hpp"

#include <algorithm>

#include "compile/flags.hpp"
#include "compile/sources.hpp"
#include "support/field.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::uint64_t max_flags_bytes = std::uint64_t{1} << 20U;

/// An entry of a compile_commands.json.
struct BuildCommand {
  fs::path database;
  fs::path folder;
  fs::path file;
  std::vector<std::string> words;

  [[nodiscard]] std::string value_after(std::string_view option) const {
    const auto found = std::ranges::find(words, option);
    return words.end() - found > 1 ? found[1] : "";
  }
  [[nodiscard]] bool compiles_cuda() const { return file.extension() == ".cu" || value_after("-x") == "cu"; }
  [[nodiscard]] fs::path object() const { return (folder / value_after("-o")).lexically_normal(); }

  [[nodiscard]] CompileOptions options() const {
    CompileOptions all = options_of_words(words, folder);
    all.read_from.push_back(database);
    all.is_from_build = true;
    return all;
  }
};

std::vector<BuildCommand> read_commands(const fs::path& database) {
  const Json document = read_json(database, std::uint64_t{256} << 20U);
  std::vector<BuildCommand> commands;
  for (const Json& item : document) {
    const Field command(item, database);
    const fs::path folder = fs::absolute(database).parent_path() / command.at("directory").text();
    commands.push_back({database, folder, folder / command.at("file").text(),
                        command.find("arguments") ? command.texts("arguments")
                                                  : split_command(command.at("command").text())});
  }
  return commands;
}

/// The command that compiles `source` or, failing that, the first for a CUDA file that includes it.
const BuildCommand* command_for(const std::vector<BuildCommand>& commands, const fs::path& source) {
  const auto is_source = [&](const fs::path& file) {
    std::error_code missing;
    return fs::equivalent(file, source, missing);
  };
  auto found = std::ranges::find_if(commands, is_source, &BuildCommand::file);
  if (found != commands.end()) return &*found;
  found = std::ranges::find_if(commands, [&](const BuildCommand& command) {
    return command.compiles_cuda() && fs::exists(command.file) &&
           std::ranges::any_of(Sources(command.file, Flags(command.options())).files(), is_source,
                               &SourceFile::path);
  });
  return found != commands.end() ? &*found : nullptr;
}

/// Returns the options of `chosen`, with the other files that its device code can be linked with.
CompileOptions options_with_links(const BuildCommand& chosen, const std::vector<BuildCommand>& commands) {
  CompileOptions options = chosen.options();
  if (!Flags(options).is_relocatable) return options;
  for (const BuildCommand& other : commands) {
    if (&other == &chosen || !other.compiles_cuda() || !fs::exists(other.file)) continue;
    if (CompileOptions its = other.options(); Flags(its).is_relocatable)
      options.other_sources.push_back({other.file, std::move(its)});
  }
  return options;
}

}  // namespace

std::vector<std::string> split_command(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (quote == 0 && trim({&c, 1}).empty()) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = c == '\\' && i + 1 < command.size() &&
                         (quote == 0 || (quote == '"' && std::string_view("\"\\$`").find(command[i + 1]) !=
                                                             std::string_view::npos));
    if (escapes) {
      words.back() += command[++i];
    } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

CompileOptions options_of_words(const std::vector<std::string>& words, const fs::path& folder) {
  std::vector<std::string> arguments;
  CompileOptions options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string name = words[i].substr(0, words[i].find('='));
    if ((name != "--options-file" && name != "-optf") || (name == words[i] && i + 1 == words.size())) {
      arguments.push_back(words[i]);
      continue;
    }
    const std::string file = name == words[i] ? words[++i] : words[i].substr(name.size() + 1);
    std::ranges::copy(split_command(read_file(folder / file, max_flags_bytes)),
                      std::back_inserter(arguments));
    options.read_from.push_back(folder / file);
  }
  options.append(options_of_command(arguments, folder));
  return options;
}

CompileOptions options_from_database(const fs::path& database, const fs::path& source) {
  const fs::path path = fs::is_directory(database) ? database / "compile_commands.json" : database;
  if (std::error_code error; !fs::exists(path, error) && !error) {
    throw BadInput(
        "{} does not exist; --compile-commands takes a compile_commands.json or its folder, which CMake "
        "writes with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        path.string());
  }
  const std::vector<BuildCommand> commands = read_commands(path);
  if (const BuildCommand* command = command_for(commands, source))
    return options_with_links(*command, commands);
  throw BadInput(
      "{} has no command that compiles or includes {}; configure the build again, or pass -I and -D instead",
      database.string(), source.string());
}

CompileOptions options_from_file(const fs::path& file, const fs::path& source) {
  std::vector<std::string> arguments;
  std::vector<BuildCommand> all_commands;
  std::vector<BuildCommand> commands;  // those of the objects that are listed, in their order
  for (const std::string& line : split(read_file(file, max_flags_bytes), '\n')) {
    const std::string_view text = trim(line);
    const fs::path path = fs::path(text.substr(text.find(':') + 1)).lexically_normal();
    if (text.starts_with("COMMANDS:")) {
      all_commands = read_commands(path);
      std::erase_if(all_commands, [](const BuildCommand& command) { return !command.compiles_cuda(); });
    } else if (text.starts_with("OBJECT:")) {
      const auto command = std::ranges::find(all_commands, path, &BuildCommand::object);
      if (command != all_commands.end()) commands.push_back(*command);
    } else if (!text.empty()) {
      arguments.emplace_back(text);
    }
  }
  if (commands.empty()) return options_of_words(arguments, fs::absolute(file).parent_path());
  const BuildCommand* command = command_for(commands, source);
  return options_with_links(command != nullptr ? *command : commands.front(), commands);
}

}  // namespace autotune
