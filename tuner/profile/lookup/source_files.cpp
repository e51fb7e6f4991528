#include "profile/lookup/source_files.hpp"

#include <algorithm>

#include "profile/lookup/binary.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

constexpr std::uint64_t largest_source = std::uint64_t{64} << 20U;
constexpr std::size_t most_listed_files = 256;  // of a folder, or that a file includes

/// The text with a space in place of each comment.
std::string without_comments(std::string_view text) {
  std::string code;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    std::size_t length = 1;
    if (rest.starts_with("//")) length = std::min(rest.find('\n'), rest.size());
    if (rest.starts_with("/*")) length = std::min(rest.find("*/", 2), rest.size()) + 2;
    if (rest.front() == '"') {  // a string may hold what would start a comment
      length = std::min(rest.find_first_of("\"\n", 1), rest.size()) + 1;
      code += rest.substr(0, length);
    } else {
      code += length > 1 ? ' ' : rest.front();
    }
    at += length;
  }
  return code;
}

/// Finds each word before a parenthesis, between __global__ and a function's body. That includes the names of
/// attributes, which is harmless.
std::set<std::string> defined_kernels(std::string_view text) {
  std::set<std::string> names;
  if (text.find("__global__") == std::string::npos) return names;
  const std::string code = without_comments(text);
  for (std::size_t start = 0; (start = code.find("__global__", start)) != std::string::npos;) {
    const std::size_t end = code.find_first_of("{;", start);
    if (end == std::string::npos) break;
    std::vector<std::string> pieces = split(std::string_view(code).substr(start, end - start), '(');
    pieces.pop_back();
    for (const std::string& piece : code[end] == '{' ? pieces : std::vector<std::string>()) {
      const std::string_view words = trim(piece);
      names.emplace(std::find_if_not(words.rbegin(), words.rend(), is_identifier_char).base(), words.end());
    }
    start = end;
  }
  return names;
}

std::vector<std::string> quoted_includes(std::string_view text) {
  std::vector<std::string> headers;
  for (const std::string& line : split(without_comments(text), '\n')) {
    const std::string_view directive = trim(line);
    if (!directive.starts_with('#') || !trim(directive.substr(1)).starts_with("include")) continue;
    if (const std::vector<std::string> parts = split(directive, '"'); parts.size() > 2)
      headers.push_back(parts[1]);
  }
  return headers;
}

}  // namespace

const SourceFiles::File* SourceFiles::read(const fs::path& path) try {
  std::error_code missing;
  const fs::path real = fs::canonical(path, missing);
  if (const auto known = files_.find(real); known != files_.end()) return &known->second;
  if (!is_file(real)) return nullptr;
  // The files of /proc claim to be empty, and reading one may never end.
  File file{real, fs::file_size(real, missing) > 0 ? read_file(real, largest_source) : ""};
  std::erase(file.text, '\r');
  file.hash = hash(file.text);
  file.kernels = defined_kernels(file.text);
  return &files_.emplace(real, std::move(file)).first->second;
} catch (const BadInput&) {
  return nullptr;
}

const std::vector<const SourceFiles::File*>& SourceFiles::with_includes(const fs::path& path) {
  const auto [place, is_new] = includes_.try_emplace(path);
  std::vector<const File*>& files = place->second;
  if (!is_new) return files;
  const auto add = [&](const fs::path& next) {
    const File* file = files.size() < most_listed_files ? read(next) : nullptr;
    if (file != nullptr && std::ranges::count(files, file) == 0) files.push_back(file);
  };
  add(path);
  for (std::size_t done = 0; done < files.size();) {
    const File& file = *files[done++];
    for (const std::string& header : quoted_includes(file.text)) add(file.path.parent_path() / header);
  }
  return files;
}

const std::vector<const SourceFiles::File*>& SourceFiles::cuda_files_in(const fs::path& folder) {
  const auto [place, is_new] = folders_.try_emplace(folder);
  std::vector<const File*>& files = place->second;
  if (!is_new) return files;
  for (const char* suffix : {".cu", ".cuh"}) {
    for (const fs::path& path : list_files(folder, suffix)) {
      if (const File* file = files.size() < most_listed_files ? read(path) : nullptr) files.push_back(file);
    }
  }
  return files;
}

const std::string& SourceFiles::device_code(const fs::path& binary) {
  const auto [place, is_new] = device_code_.try_emplace(binary);
  if (is_new) place->second = device_code_hash(binary);
  return place->second;
}

}  // namespace autotune
