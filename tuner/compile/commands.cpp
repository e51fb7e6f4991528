#include "compile/commands.hpp"

#include <algorithm>
#include <optional>

#include "compile/flags.hpp"
#include "compile/sources.hpp"
#include "model/text.hpp"
#include "store/field.hpp"
#include "system/files.hpp"

namespace autotune {
namespace {

constexpr std::uint64_t max_flags_bytes = std::uint64_t{1} << 20U;

CompileOptions options_of(const Field& command, const fs::path& folder) {
  const std::vector<std::string> words =
      command.find("arguments") ? command.texts("arguments") : split_command(command.at("command").text());
  std::vector<std::string> arguments;
  for (std::size_t i = 1; i < words.size(); ++i) {
    // CMake's Makefile generator keeps the include folders in such a file.
    const bool names_file = (words[i] == "--options-file" || words[i] == "-optf") && i + 1 < words.size();
    std::ranges::copy(
        names_file ? split_command(read_file(folder / words[++i], max_flags_bytes)) : std::vector{words[i]},
        std::back_inserter(arguments));
  }
  return options_of_command(arguments, folder);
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

CompileOptions options_from_database(const fs::path& database, const fs::path& source) {
  const fs::path path = fs::is_directory(database) ? database / "compile_commands.json" : database;
  if (std::error_code error; !fs::exists(path, error) && !error) {
    throw BadInput(
        "{} does not exist; --compile-commands takes a compile_commands.json or its folder, which CMake "
        "writes with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        path.string());
  }
  const Json document = read_json(path, std::uint64_t{256} << 20U);
  const auto is_source = [&](const fs::path& file) {
    std::error_code missing;
    return fs::equivalent(file, source, missing);
  };
  for (const bool by_inclusion : {false, true}) {
    for (const Json& item : document) {
      const Field command(item, database);
      const fs::path folder = fs::absolute(database).parent_path() / command.at("directory").text();
      const fs::path file = folder / command.at("file").text();
      if (is_source(file)) return options_of(command, folder);
      if (!by_inclusion || file.extension() != ".cu" || !fs::exists(file)) continue;
      const CompileOptions options = options_of(command, folder);
      if (std::ranges::any_of(Sources(file, Flags(options)).files(), is_source, &SourceFile::path))
        return options;
    }
  }
  throw BadInput(
      "{} has no command that compiles or includes {}; configure the build again, or pass -I and -D instead",
      database.string(), source.string());
}

CompileOptions options_from_file(const fs::path& file) {
  std::vector<std::string> arguments;
  for (const std::string& line : split(read_file(file, max_flags_bytes), '\n')) {
    constexpr std::string_view group = "SHELL:";  // how CMake keeps several arguments together
    const std::string_view text = trim(line);
    if (text.starts_with(group)) {
      std::ranges::copy(split_command(text.substr(group.size())), std::back_inserter(arguments));
    } else if (!text.empty()) {
      arguments.emplace_back(text);
    }
  }
  return options_of_command(arguments, fs::absolute(file).parent_path());
}

}  // namespace autotune
