#include "compile/sources.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <sstream>

#include "compile/tokens.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/folders.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using Tokens = std::span<const std::string_view>;

constexpr std::uint64_t max_source_bytes = std::uint64_t{64} << 20U;
constexpr std::size_t files_of_a_large_library = 50;

/// Each directive's tokens, without the "#" and the line end.
std::vector<Tokens> directives_of(const SourceFile& file) {
  std::vector<Tokens> directives;
  for (auto at = file.tokens.begin(); (at = std::find(at, file.tokens.end(), "#")) != file.tokens.end();) {
    const auto end = std::find(at, file.tokens.end(), "\n");
    if (end - at > 1) directives.emplace_back(at + 1, end);
    at = end;
  }
  return directives;
}

std::string_view text_of(Tokens tokens) { return {tokens.front().begin(), tokens.back().end()}; }

bool is_header_name(std::string_view text) {
  return text.size() > 2 &&
         ((text.front() == '"' && text.back() == '"') || (text.front() == '<' && text.back() == '>'));
}

std::string quote(const SourceFile& file, Tokens directive) {
  const auto line = std::count(file.text.data(), directive[0].data(), '\n') + 1;
  return fmt::format("{}:{}: #{}", file.path.string(), line, text_of(directive));
}

/// Returns the file's path relative to the first of these folders that holds it.
std::optional<fs::path> name_under(const std::vector<fs::path>& folders, const fs::path& file) {
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (fs::path name = fs::relative(file, folder, ignored); !name.empty() && *name.begin() != "..")
      return name;
  }
  return std::nullopt;
}

/// Lists the include folders in the order in which nvcc's host compiler searches them.
std::vector<std::string> search_path(const Flags& flags) {
  std::vector<std::string> folders = flags.include_dirs;
  const auto add_from_environment = [&](const char* variable) {
    for (std::string& folder : split(environment(variable), ':')) {
      if (folder.starts_with('/')) folders.push_back(std::move(folder));
    }
  };
  add_from_environment("CPATH");
  folders.insert(folders.end(), flags.system_include_dirs.begin(), flags.system_include_dirs.end());
  add_from_environment("CPLUS_INCLUDE_PATH");
  return folders;
}

}  // namespace

std::string read_source(const fs::path& path) {
  std::string text = read_file(path, max_source_bytes);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  return text;
}

Sources::Sources(const fs::path& source, const Flags& flags, const std::vector<std::string>& toolkit_dirs,
                 fs::path own_headers)
    : own_headers_(std::move(own_headers)), left_out_(toolkit_dirs.begin(), toolkit_dirs.end()) {
  if (!own_headers_.empty()) left_out_.push_back(own_headers_ / "autotune");
  for (const std::string& folder : search_path(flags)) {
    std::error_code missing;
    const fs::path real = fs::canonical(folder, missing);
    if (real != "/usr/include" && std::ranges::find(toolkit_dirs, real.string()) == toolkit_dirs.end())
      folders_.emplace_back(folder);
  }
  for (const std::string_view define : flags.defines) {
    const std::size_t equals = define.find('=');
    if (equals != std::string_view::npos)
      macros_.emplace(define.substr(0, equals), define.substr(equals + 1));
  }
  add(source, source.filename());
  const std::string_view start = std::string_view(files_.front().text).substr(0, 4);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ||
      start.find('\0') != std::string_view::npos)
    throw BadInput("{} is saved as UTF-16, or is no text, and nvcc cannot read it; save it as UTF-8",
                   source.string());
  for (const fs::path header : flags.pre_includes) {
    if (header.is_absolute()) add(header, header.filename());
    if (header.is_relative()) include(files_.front(), '"' + header.string() + '"');
  }
  follow_all_includes();
}

void Sources::add_preprocessed(std::string_view output) {
  const std::vector<fs::path> beside_source{fs::absolute(files_.front().path).parent_path()};
  for (const std::string& line : split(output, '\n')) {
    // A line such as `# 1 "/project/tile.h" 1` starts a file. It goes on with a 3 for a system header.
    if (!line.starts_with("# 1 \"/")) continue;
    std::istringstream words(line.substr(4));
    fs::path path;
    std::string flags;
    std::getline(words >> path, flags);
    if (!flags.starts_with(" 1") || name_under(left_out_, path)) continue;
    const std::optional<fs::path> in_folder = name_under(folders_, path);
    const bool is_system_header = flags.starts_with(" 1 3") && !in_folder;
    if (!is_system_header && !read_source(path).starts_with(generated_mark))
      add(path, name_under(beside_source, path).value_or(in_folder.value_or(path.filename())));
  }
  follow_all_includes();
}

void Sources::follow_all_includes() {
  // A header may define the macro that an earlier file includes, so read until nothing is new.
  std::set<std::size_t> settled;
  for (std::size_t macros = SIZE_MAX; std::exchange(macros, macros_.size()) != macros_.size();) {
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (!settled.contains(i) && follow_includes(files_[i])) settled.insert(i);
    }
  }
}

void Sources::add(const fs::path& path, std::string name) {
  std::error_code ignored;
  if (!seen_.insert(fs::weakly_canonical(path, ignored)).second) return;
  SourceFile& file = files_.emplace_back(SourceFile{path, std::move(name), read_source(path), {}});
  file.tokens = tokenize(file.text);
  for (const Tokens directive : directives_of(file)) {
    if (directive[0] == "define" && directive.size() > 2)
      macros_.emplace(directive[1], text_of(directive.subspan(2)));
  }
}

bool Sources::follow_includes(const SourceFile& file) {
  bool settled = true;
  for (const Tokens directive : directives_of(file)) {
    if (directive[0] != "include" || directive.size() < 2) continue;
    include(file, text_of(directive.subspan(1)));
    if (is_identifier(directive[1])) settled = false;
    if (is_identifier(directive[1]) && directive.size() > 2) has_computed_includes_ = true;
    const auto [first, last] = macros_.equal_range(directive[1]);
    for (auto macro = first; macro != last; ++macro) {
      include(file, macro->second);
      if (!is_header_name(macro->second)) has_computed_includes_ = true;
    }
  }
  return settled;
}

void Sources::include(const SourceFile& from, std::string_view spelling) {
  if (!is_header_name(spelling)) return;
  const fs::path header = fs::path(spelling.substr(1, spelling.size() - 2)).lexically_normal();
  if (header.is_absolute()) {
    if (is_file(header)) add(header, header.filename());
    return;
  }
  if (*header.begin() == "autotune" && !own_headers_.empty() && is_file(own_headers_ / header)) return;

  fs::path path = from.path.parent_path() / header;
  fs::path name = (fs::path(from.name).parent_path() / header).lexically_normal();
  if (spelling.front() != '"' || !is_file(path)) {
    const auto folder =
        std::ranges::find_if(folders_, [&](const fs::path& next) { return is_file(next / header); });
    path = folder != folders_.end() ? *folder / header : fs::path();
    name = header;
  }
  if (header.parent_path() == "tuned" && (path.empty() || read_source(path).starts_with(generated_mark))) {
    generated_.insert(header);
  } else if (!path.empty()) {
    add(path, name);
  }
}

std::map<std::string, std::string> Sources::hashes() const {
  const auto library = [](const SourceFile& file) { return file.name.substr(0, file.name.find('/') + 1); };
  std::map<std::string, std::size_t> counts;
  for (const SourceFile& file : files_) ++counts[library(file)];

  std::map<std::string, std::string> hashes;
  for (const SourceFile& file : files_) {
    const bool grouped = !library(file).empty() && counts[library(file)] > files_of_a_large_library;
    std::string& entry = hashes[grouped ? library(file) + '*' : file.name];
    entry = hash(entry + file.text);  // two folders may also hold one name
  }
  return hashes;
}

bool Sources::mentions(std::string_view token) const {
  return std::ranges::any_of(files_, [&](const SourceFile& file) {
    return std::ranges::find(file.tokens, token) != file.tokens.end();
  });
}

std::set<std::string> Sources::bounded_kernels() const {
  std::set<std::string> names;
  for (const SourceFile& file : files_) {
    const std::vector<std::string_view>& tokens = file.tokens;
    for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
      if (tokens[i] == "AUTOTUNE_BOUNDS" && tokens[i + 1] == "(" && is_identifier(tokens[i + 2]))
        names.emplace(tokens[i + 2]);
    }
  }
  return names;
}

bool Sources::tests_macro(std::string_view macro) const {
  return std::ranges::any_of(files_, [&](const SourceFile& file) {
    return std::ranges::any_of(directives_of(file), [&](Tokens directive) {
      return (directive[0].starts_with("if") || directive[0].starts_with("elif")) &&
             std::ranges::count(directive, macro) > 0;
    });
  });
}

std::vector<std::string_view> Sources::replacements_of(std::string_view macro) const {
  std::vector<std::string_view> replacements;
  for (auto [next, end] = macros_.equal_range(macro); next != end; ++next)
    replacements.push_back(next->second);
  return replacements;
}

std::vector<MacroDefinition> Sources::definitions_of(std::string_view macro) const {
  std::vector<MacroDefinition> found;
  for (const SourceFile& file : files_) {
    std::vector<bool> is_default;  // for each open #if
    for (const Tokens directive : directives_of(file)) {
      const bool tests_absence = directive[0] == "ifndef" || std::ranges::count(directive, "!") > 0;
      if (directive[0].starts_with("if"))
        is_default.push_back(tests_absence && std::ranges::count(directive, macro) > 0);
      if (directive[0].starts_with("el") && !is_default.empty()) is_default.back() = false;
      if (directive[0] == "endif" && !is_default.empty()) is_default.pop_back();
      if (directive[0] != "define" || directive.size() < 2 || directive[1] != macro) continue;
      if (std::ranges::count(is_default, true) == 0)
        found.push_back({quote(file, directive), !is_default.empty()});
    }
  }
  return found;
}

}  // namespace autotune
