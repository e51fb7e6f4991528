// A source file and the headers that it includes, found by reading them. No compiler runs, so a freshness
// check takes milliseconds. Every #include counts, whatever #if is around it. Only a name that a macro has to
// compute needs the preprocessor.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compile/flags.hpp"

namespace autotune {

struct SourceFile {
  std::filesystem::path path;
  std::string name;  // as it was included, so it is the same wherever the checkout is
  std::string text;
  std::vector<std::string_view> tokens;
};

struct MacroDefinition {
  std::string place;            // It reads "file:line: directive".
  bool is_conditional = false;  // Only the preprocessor can tell whether it takes effect.
};

/// Every header that autotune generates from a profile begins with this.
inline constexpr std::string_view generated_mark = "// Made by `autotune generate`";

/// Reads a file and ends its lines with a line feed, so that line endings do not matter. Throws BadInput.
std::string read_source(const std::filesystem::path& path);

class Sources {
 public:
  /// Headers under `toolkit_dirs` are left out, since the compiler's version identifies them. So are those in
  /// `own_headers`, which hold no device code.
  Sources(const std::filesystem::path& source, const Flags& flags,
          const std::vector<std::string>& toolkit_dirs = {}, std::filesystem::path own_headers = {});
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;

  /// The source itself comes first.
  [[nodiscard]] const std::deque<SourceFile>& files() const { return files_; }

  /// The `tuned/...` headers that are included. They are made from the profile, so they are not part of it.
  [[nodiscard]] const std::set<std::string>& generated_headers() const { return generated_; }

  /// Whether there is an #include whose file only a preprocessor can name.
  [[nodiscard]] bool has_computed_includes() const { return has_computed_includes_; }
  /// Adds the headers that the line markers of a preprocessor's output name.
  void add_preprocessed(std::string_view output);

  /// Maps each file's name to a hash of its text. A large library is one entry, such as "ATen/*".
  [[nodiscard]] std::map<std::string, std::string> hashes() const;

  [[nodiscard]] bool mentions(std::string_view token) const;

  /// The names in each `AUTOTUNE_BOUNDS(name)`.
  [[nodiscard]] std::set<std::string> bounded_kernels() const;

  /// Lists each #define of `macro` that has no `#ifndef macro` around it.
  [[nodiscard]] std::vector<MacroDefinition> definitions_of(std::string_view macro) const;

  /// Whether an #if or a directive like it names `macro`.
  [[nodiscard]] bool tests_macro(std::string_view macro) const;

  /// What each #define of `macro` replaces it with, whatever #if is around it.
  [[nodiscard]] std::vector<std::string_view> replacements_of(std::string_view macro) const;

 private:
  /// Follows the includes of every file, and of those that this adds.
  void follow_all_includes();
  void add(const std::filesystem::path& path, std::string name);
  void include(const SourceFile& from, std::string_view spelling);
  /// Returns false if the file includes through a macro, which a later header may still define.
  bool follow_includes(const SourceFile& file);

  std::filesystem::path own_headers_;
  std::vector<std::filesystem::path> left_out_;
  std::vector<std::filesystem::path> folders_;
  std::deque<SourceFile> files_;
  std::set<std::filesystem::path> seen_;
  std::set<std::string> generated_;
  bool has_computed_includes_ = false;
  std::multimap<std::string_view, std::string_view> macros_;  // from a name to the rest of its #define
};

}  // namespace autotune
