#include "compile/flags.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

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

/// Whether the macro only tells autotune's own headers about the build.
bool is_ours(std::string_view macro) {
  return macro == "AUTOTUNE_INSTALLED_PROFILES" || macro == "AUTOTUNE_PROGRAM" ||
         macro.starts_with("AUTOTUNE_MAX_REGISTERS_") || macro.starts_with("AUTOTUNE_BUILD_");
}

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

/// Adds a flag for each option, since NVRTC does not split the list. Diagnostic options are dropped.
void add_ptxas_options(std::vector<std::string>& flags, std::string_view list) {
  for (const std::string& option : split(list, ',')) {
    const bool reports = option == "-v" || option == "--verbose" || option.find("-warn-") < 2;
    if (!reports) add_once(flags, "--ptxas-options=" + option);
  }
}

void add_device_option(std::vector<std::string>& flags, const CompilerOption& option) {
  if (option.name == "--ptxas-options") {
    add_ptxas_options(flags, option.value);
    return;
  }
  // If an option is given several times, nvcc takes the last value.
  if (!option.value.empty() && option.name != "--Xcicc")
    std::erase_if(flags, [&](const std::string& other) { return other.starts_with(option.name + '='); });
  const std::string flag = option.spelling();
  if (flag == "--std=c++17") return;                              // That is the default.
  add_once(flags, flag == "--std=c++03" ? "--std=c++11" : flag);  // The entry marker needs decltype.
}

void add_linking_option(Flags& flags, const CompilerOption& option) {
  if (option.name == "--nvlink-options") {
    std::ranges::copy(split(option.value, ','), std::back_inserter(flags.link_options));
  } else if (option.name == "--dlink-time-opt" || option.name == "--lto") {
    flags.uses_lto = true;
  } else {
    flags.is_relocatable = option.name == "--device-c" || option.value == "true";
  }
}

}  // namespace

Flags::Flags(const CompileOptions& options) : architectures(options.is_from_build) {
  std::map<std::string, std::string> macros;  // The definition is empty after a -U.
  const auto define = [&](const std::string& text) { macros[text.substr(0, text.find('='))] = text; };
  std::ranges::for_each(options.defines, define);

  std::vector<CompilerOption> all = parse_options(options.flags);
  const auto own = std::ranges::stable_partition(all, &CompilerOption::is_for_host).begin();
  std::vector<CompilerOption> folders;
  folders.reserve(options.include_dirs.size());
  for (const std::string& folder : options.include_dirs)
    folders.push_back({OptionRole::include_dir, {}, folder});
  all.insert(own, folders.begin(), folders.end());

  for (const CompilerOption& option : all) {
    const std::string& value = option.value;
    switch (option.role) {
      case OptionRole::device: add_device_option(device, option); break;
      case OptionRole::nvcc_only: add_once(nvcc_only, option.spelling()); break;
      case OptionRole::host_macro: host_macros.push_back(option.name); break;
      case OptionRole::define: std::ranges::for_each(definitions_in(value), define); break;
      case OptionRole::undefine:
        for (const std::string& name : split(value, ',')) macros[name].clear();
        break;
      case OptionRole::include_dir: add_once(include_dirs, value); break;
      case OptionRole::system_include_dir: add_once(system_include_dirs, value); break;
      case OptionRole::pre_include:
        // autotune_add_profile generates this header from the profile, so it must not be an input of the
        // profile.
        if (!value.ends_with(".tuned-macros.h")) add_once(pre_includes, value);
        break;
      case OptionRole::architecture: architectures.add(option); break;
      case OptionRole::linking: add_linking_option(*this, option); break;
      default: break;
    }
  }
  uses_lto = uses_lto || architectures.use_lto();
  is_relocatable = is_relocatable || uses_lto;
  if (!is_relocatable) link_options.clear();

  for (const auto& [name, text] : macros) {
    if (text.find_first_of("\r\n") != std::string::npos || !is_identifier(name.substr(0, name.find('(')))) {
      throw BadInput("'{}' is not a definition: write NAME or NAME=VALUE, on one line",
                     text.empty() ? name : text);
    }
    if (text.empty()) undefines.push_back(name);
    if (!text.empty() && !is_ours(name)) defines.push_back(text);
  }
}

CompileOptions options_of_command(const std::vector<std::string>& arguments, const std::string& folder) {
  CompileOptions options;
  for (CompilerOption& option : parse_options(arguments)) {
    if (!option.name.starts_with('-')) continue;  // It is the compiler itself, or an input file.
    const std::string path = (std::filesystem::path(folder) / option.value).lexically_normal();
    if (option.role == OptionRole::include_dir || option.role == OptionRole::system_include_dir ||
        (option.role == OptionRole::pre_include && std::filesystem::exists(path))) {
      option.value = path;
    }
    if (option.role == OptionRole::include_dir && !option.is_for_host) {
      options.include_dirs.push_back(path);
    } else {
      options.flags.push_back(option.spelling());
    }
  }
  return options;
}

}  // namespace autotune
