#include "compile/flags.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace autotune {
namespace {

enum class Role : std::uint8_t {
  device,
  nvcc_only,
  ignored,
  host_options,
  define,
  undefine,
  include_dir,
  pre_include,
  architecture
};

struct Option {
  std::string_view long_name;
  std::string_view short_name;
  bool takes_value;
  Role role;
};

constexpr std::array known_options{
    Option{"define-macro", "D", true, Role::define},
    Option{"undefine-macro", "U", true, Role::undefine},
    Option{"include-path", "I", true, Role::include_dir},
    Option{"system-include", "isystem", true, Role::include_dir},
    Option{"pre-include", "include", true, Role::pre_include},
    Option{"gpu-architecture", "arch", true, Role::architecture},
    Option{"gpu-code", "code", true, Role::architecture},
    Option{"generate-code", "gencode", true, Role::architecture},
    Option{"use_fast_math", "use_fast_math", false, Role::device},
    Option{"device-debug", "G", false, Role::device},
    Option{"maxrregcount", "maxrregcount", true, Role::device},
    Option{"std", "std", true, Role::device},
    Option{"ftz", "ftz", true, Role::device},
    Option{"fmad", "fmad", true, Role::device},
    Option{"prec-div", "prec-div", true, Role::device},
    Option{"prec-sqrt", "prec-sqrt", true, Role::device},
    Option{"dopt", "dopt", true, Role::device},
    Option{"ptxas-options", "Xptxas", true, Role::device},
    Option{"compiler-bindir", "ccbin", true, Role::nvcc_only},
    Option{"allow-unsupported-compiler", "allow-unsupported-compiler", false, Role::nvcc_only},
    Option{"expt-relaxed-constexpr", "expt-relaxed-constexpr", false, Role::nvcc_only},
    Option{"extended-lambda", "extended-lambda", false, Role::nvcc_only},
    Option{"expt-extended-lambda", "expt-extended-lambda", false, Role::nvcc_only},
    Option{"optimize", "O", true, Role::ignored},
    Option{"compiler-options", "Xcompiler", true, Role::host_options},
    Option{"linker-options", "Xlinker", true, Role::ignored},
    Option{"fatbin-options", "Xfatbin", true, Role::ignored},
    Option{"Xcudafe", "Xcudafe", true, Role::ignored},
    Option{"Werror", "Werror", true, Role::ignored},
    Option{"diag-suppress", "diag-suppress", true, Role::ignored},
    Option{"diag-warn", "diag-warn", true, Role::ignored},
    Option{"diag-error", "diag-error", true, Role::ignored},
    Option{"nvlink-options", "Xnvlink", true, Role::ignored},
    Option{"compress-mode", "compress-mode", true, Role::ignored},
    Option{"keep", "keep", false, Role::ignored},
    Option{"keep-dir", "keep-dir", true, Role::ignored},
    Option{"resource-usage", "res-usage", false, Role::ignored},
    Option{"verbose", "v", false, Role::ignored},
    Option{"output-file", "o", true, Role::ignored},
    Option{"library", "l", true, Role::ignored},
    Option{"library-path", "L", true, Role::ignored},
    Option{"x", "x", true, Role::ignored},
    Option{"threads", "t", true, Role::ignored},
    Option{"cudart", "cudart", true, Role::ignored},
    Option{"default-stream", "default-stream", true, Role::ignored},
    Option{"relocatable-device-code", "rdc", true, Role::ignored},
    Option{"dependency-output", "MF", true, Role::ignored},
    Option{"dependency-target-name", "MT", true, Role::ignored},
    Option{"generate-dependencies-with-compile", "MD", false, Role::ignored},
    Option{"generate-nonsystem-dependencies-with-compile", "MMD", false, Role::ignored},
    Option{"compile", "c", false, Role::ignored},
    Option{"device-c", "dc", false, Role::ignored},
    Option{"debug", "g", false, Role::ignored},
    Option{"disable-warnings", "w", false, Role::ignored},
    Option{"generate-line-info", "lineinfo", false, Role::ignored},
    Option{"forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", false, Role::ignored},
};

struct Parsed {
  Role role;
  std::string flag;  // in its one spelling
  std::string value;
};

/// Reads the option at `next`, and its value.
Parsed parse(const std::vector<std::string>& arguments, std::size_t& next) {
  const std::string& argument = arguments[next++];
  if (!argument.starts_with('-')) return {Role::device, argument, {}};
  const std::string_view body = std::string_view(argument).substr(argument.starts_with("--") ? 2 : 1);
  const std::string_view name = body.substr(0, body.find('='));
  std::optional<std::string> value;
  if (name.size() < body.size()) value = body.substr(name.size() + 1);

  const auto* option = std::ranges::find_if(
      known_options, [&](const Option& o) { return name == o.long_name || name == o.short_name; });
  if (option == known_options.end() && !argument.starts_with("--") && !body.empty()) {
    if (std::string_view("WfmlL").find(body.front()) != std::string_view::npos || body == "pthread")
      return {Role::ignored, {}, {}};
    if (std::string_view("DUIO").find(body.front()) != std::string_view::npos && !body.starts_with("Ofc")) {
      option = std::ranges::find(known_options, body.substr(0, 1), &Option::short_name);
      value = body.substr(1);
    }
  }
  if (option == known_options.end()) return {Role::device, argument, {}};
  if (!option->takes_value) return {option->role, fmt::format("--{}", option->long_name), {}};
  if (!value && next == arguments.size()) throw BadInput("the compiler flag {} needs a value", argument);
  if (!value) value = arguments[next++];
  return {option->role, fmt::format("--{}={}", option->long_name, *value), *value};
}

/// The host compiler preprocesses device code too, so its -D, -U and -I count as nvcc's own.
std::vector<Parsed> parse_all(const std::vector<std::string>& arguments) {
  std::vector<Parsed> all;
  for (std::size_t next = 0; next < arguments.size();) {
    Parsed parsed = parse(arguments, next);
    if (parsed.role != Role::host_options) {
      all.push_back(std::move(parsed));
      continue;
    }
    std::ranges::replace(parsed.value, ' ', ',');
    const std::vector<std::string> words = split(parsed.value, ',');
    for (std::size_t word = 0; word < words.size();) {
      const std::string start = words[word].substr(0, 2);
      if (start == "-D" || start == "-U" || start == "-I") {
        all.push_back(parse(words, word));
      } else {
        ++word;
      }
    }
  }
  return all;
}

/// nvcc reads -DA=1,B=2 as two definitions. A comma stays if it is escaped, in quotes or in brackets, or if
/// no name follows it.
std::vector<std::string> definitions_in(const std::string& list) {
  std::vector<std::string> definitions;
  for (const std::string& part : split(list, ',')) {
    std::string* last = definitions.empty() ? nullptr : &definitions.back();
    const auto count = [&](char c) { return std::ranges::count(*last, c); };
    if (last != nullptr && last->ends_with('\\')) {
      last->replace(last->size() - 1, 1, ',' + part);
    } else if (last != nullptr && (count('"') % 2 == 1 || count('(') > count(')') ||
                                   !is_identifier(part.substr(0, part.find('='))))) {
      *last += ',' + part;
    } else {
      definitions.push_back(part);
    }
  }
  return definitions;
}

/// These tell autotune's own headers about the build.
bool is_ours(std::string_view macro) {
  return macro == "AUTOTUNE_INSTALLED_PROFILES" || macro.starts_with("AUTOTUNE_MAX_REGISTERS_");
}

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

/// One flag each, since NVRTC does not split the list. Those that only report are dropped.
void add_ptxas_options(std::vector<std::string>& flags, std::string_view list) {
  for (const std::string& option : split(list, ',')) {
    const bool reports = option == "-v" || option == "--verbose" || option.find("-warn-") < 2;
    if (!reports) add_once(flags, "--ptxas-options=" + option);
  }
}

}  // namespace

Flags::Flags(const CompileOptions& options) {
  std::map<std::string, std::string> macros;
  const auto define = [&](const std::string& text) { macros[text.substr(0, text.find('='))] = text; };
  std::ranges::for_each(options.defines, define);
  for (const std::string& folder : options.include_dirs) add_once(include_dirs, folder);

  for (const auto& [role, flag, value] : parse_all(options.flags)) {
    if (flag.starts_with("--std="))
      std::erase_if(device, [](const std::string& other) { return other.starts_with("--std="); });
    if (flag.starts_with("--ptxas-options=")) {
      add_ptxas_options(device, value);
    } else if (flag == "--std=c++03" || flag == "--std=c++11") {
      add_once(device, "--std=c++14");  // entry_marker needs a variable template
    } else if (role == Role::device && flag != "--std=c++17") {
      add_once(device, flag);
    }
    if (role == Role::nvcc_only) add_once(nvcc_only, flag);
    if (role == Role::define) std::ranges::for_each(definitions_in(value), define);
    if (role == Role::undefine) macros.erase(value);
    if (role == Role::include_dir) add_once(include_dirs, value);
    // What autotune_add_profile adds is made from the profile, so it is not part of it.
    if (role == Role::pre_include && !value.ends_with(".tuned-macros.h")) add_once(pre_includes, value);
    if (role != Role::architecture) continue;
    replace_identifiers(value, [&](std::string_view word) {
      if ((word.starts_with("sm_") || word.starts_with("compute_")) && word.ends_with('a')) {
        add_once(specific_architectures, fmt::format("sm{}", word.substr(word.find('_'))));
      }
      return std::string();
    });
  }
  for (const auto& [name, text] : macros) {
    if (text.find_first_of("\r\n") != std::string::npos || !is_identifier(name.substr(0, name.find('(')))) {
      throw BadInput("'{}' is not a definition: write NAME or NAME=VALUE, on one line", text);
    }
    if (!is_ours(name)) defines.push_back(text);
  }
}

std::string Flags::target(const std::string& architecture) const {
  const std::string specific = architecture + 'a';
  return std::ranges::find(specific_architectures, specific) != specific_architectures.end() ? specific
                                                                                             : architecture;
}

CompileOptions options_of_command(const std::vector<std::string>& arguments, const std::string& folder) {
  CompileOptions options;
  for (const auto& [role, flag, value] : parse_all(arguments)) {
    const std::string path = (std::filesystem::path(folder) / value).lexically_normal();
    if (role == Role::include_dir) {
      options.include_dirs.push_back(path);
    } else if (role == Role::pre_include) {
      options.flags.push_back("--pre-include=" + (std::filesystem::exists(path) ? path : value));
    } else if (role != Role::ignored && flag.starts_with('-')) {
      options.flags.push_back(flag);
    }
  }
  return options;
}

}  // namespace autotune
