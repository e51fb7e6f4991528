#include "compile/request.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {
namespace {

/// Whether `text` can be passed in an option. nvcc splits its options at commas and hands them to a shell.
bool survives_nvcc(std::string_view text) {
  return text.find_first_of("\"'`$\\,;&|<>()*?!#\n") == std::string_view::npos;
}

/// The options that are neither definitions nor paths.
std::vector<std::string> code_options(const Flags& flags) {
  std::vector<std::string> options = flags.device;
  options.insert(options.end(), flags.nvcc_only.begin(), flags.nvcc_only.end());
  for (const std::string& option : flags.host_macros) options.push_back("--compiler-options=" + option);
  for (const std::string& name : flags.undefines) options.push_back("-U" + name);
  for (const std::string& option : options) {
    if (option.find_first_of("\"`$\\;&|<>\n") != std::string::npos)
      throw BadInput("the flag '{}' has characters that nvcc would hand to a shell; remove them", option);
  }
  options.insert(options.end(), {"--disable-warnings", "--forward-unknown-to-host-compiler"});
  return options;
}

/// A folder whose name nvcc cannot take is reached through a link in `scratch`.
void add_include_dirs(std::vector<std::string>& arguments, const char* option,
                      const std::vector<std::string>& folders, const fs::path& scratch) {
  for (const std::string& folder : folders) {
    const std::string link = fmt::format("include-{}", arguments.size());
    if (!survives_nvcc(folder)) fs::create_directory_symlink(folder, scratch / link);
    arguments.insert(arguments.end(), {option, survives_nvcc(folder) ? folder : link});
  }
}

/// Writes the unit to `scratch` as unit.cu, and returns the options that reading it needs.
std::vector<std::string> stage_unit(const TranslationUnit& unit, const std::string& markers,
                                    const fs::path& scratch) {
  const Flags& flags = unit.flags;
  std::vector<std::string> arguments = code_options(flags);
  arguments.insert(arguments.end(), {"-I.", "unit.cu", "-o", "unit.out"});
  if (flags.is_relocatable) arguments.emplace_back("--relocatable-device-code=true");
  add_include_dirs(arguments, "-I", flags.include_dirs, scratch);
  add_include_dirs(arguments, "-isystem", flags.system_include_dirs, scratch);
  std::vector<std::string> written_defines;
  for (const std::string& define : flags.defines) {
    if (survives_nvcc(define)) arguments.push_back("-D" + define);
    if (!survives_nvcc(define)) written_defines.push_back(define);
  }
  for (const auto& [name, text] : unit.headers) replace_file(scratch / name, text);
  replace_file(scratch / "unit.cu", wrapped_source(unit, written_defines, markers));
  return arguments;
}

}  // namespace

std::string preprocess(const CompileRequest& request) {
  const TemporaryFolder scratch;
  std::vector<std::string> arguments = stage_unit(request.unit, {}, scratch.path());
  arguments.insert(arguments.end(),
                   {"--preprocess", "--compiler-options=-dD", "--gpu-architecture=" + request.target.ptx});
  request.toolkit.run("nvcc", arguments, scratch.path());
  return read_file(scratch.path() / "unit.out");
}

std::string compile_to_ptx(const CompileRequest& request, const std::string& markers) {
  const TemporaryFolder scratch;
  std::vector<std::string> arguments = stage_unit(request.unit, markers, scratch.path());
  arguments.insert(arguments.end(), {"--ptx", "--gpu-architecture=" + request.target.ptx});
  request.toolkit.run("nvcc", arguments, scratch.path());
  return read_file(scratch.path() / "unit.out");
}

std::string jit_image_of(const CompileRequest& request, const std::string& ptx) {
  const TemporaryFolder scratch;
  replace_file(scratch.path() / "unit.ptx", ptx);
  std::vector<std::string> arguments = code_options(request.unit.flags);
  arguments.insert(arguments.end(),
                   {"--fatbin", fmt::format("--generate-code=arch={0},code={0}", request.target.ptx),
                    "unit.ptx", "-o", "unit.fatbin"});
  request.toolkit.run("nvcc", arguments, scratch.path());
  return read_file(scratch.path() / "unit.fatbin");
}

std::string assemble_ptx(const CompileRequest& request) {
  if (!survives_nvcc(request.kernel)) throw BadInput("nvcc cannot take the name '{}'", request.kernel);
  const TemporaryFolder scratch;
  replace_file(scratch.path() / "unit.ptx", request.ptx);
  std::vector<std::string> arguments = code_options(request.unit.flags);
  arguments.insert(arguments.end(), {"--cubin", "--gpu-architecture=" + request.target.machine_code,
                                     "--entries=" + request.kernel, "unit.ptx", "-o", "unit.cubin"});
  request.toolkit.run("nvcc", arguments, scratch.path());
  return read_file(scratch.path() / "unit.cubin");
}

Binary compile_with_nvcc(const CompileRequest& request, const TranslationUnit& unit,
                         const std::string& kernel) {
  const Flags& flags = unit.flags;
  const CodeTarget& target = request.target;
  const TemporaryFolder scratch;
  const auto generate = [&](const std::string& code) {
    return fmt::format("--generate-code=arch={},code={}", target.ptx, code);
  };

  std::vector<std::string> arguments = stage_unit(unit, marker_source(kernel), scratch.path());
  arguments.emplace_back("--keep");
  if (flags.uses_lto) {
    arguments.insert(arguments.end(), {"--fatbin", generate(target.ptx),
                                       generate("lto" + target.ptx.substr(target.ptx.find('_')))});
  } else {
    arguments.insert(arguments.end(), {"--cubin", generate(target.machine_code)});
  }
  request.toolkit.run("nvcc", arguments, scratch.path());

  Binary binary{read_file(scratch.path() / "unit.ptx"), read_file(scratch.path() / "unit.out"), {}};
  if (target.is_jit && !flags.is_relocatable) binary.jit_image = jit_image_of(request, binary.ptx);
  return binary;
}

}  // namespace autotune
