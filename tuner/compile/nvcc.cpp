#include "compile/request.hpp"
#include "model/errors.hpp"
#include "system/files.hpp"
#include "system/process.hpp"

namespace autotune {
namespace {

/// nvcc splits its options at commas and hands them to a shell, so other text must reach it another way.
bool survives_nvcc(std::string_view text) {
  return text.find_first_of("\"'`$\\,;&|<>()*?!#\n") == std::string_view::npos;
}

}  // namespace

Binary compile_with_nvcc(const CompileRequest& request) {
  const TemporaryFolder folder;
  std::vector<std::string> arguments{request.toolkit.nvcc,
                                     "--cubin",
                                     "--keep",
                                     "--disable-warnings",
                                     "-I.",
                                     "--gpu-architecture=" + request.architecture,
                                     "unit.cu"};
  for (const auto* flags : {&request.flags.device, &request.flags.nvcc_only}) {
    for (const std::string& flag : *flags) {
      if (flag.find_first_of("\"`$\\;&|<>\n") != std::string::npos) {
        return {
            fmt::format("the flag '{}' has characters that nvcc would hand to a shell; remove them", flag),
            {},
            {}};
      }
      arguments.push_back(flag);
    }
  }
  for (const std::string& include_dir : request.flags.include_dirs) {
    const std::string link = fmt::format("include-{}", arguments.size());
    if (!survives_nvcc(include_dir)) fs::create_directory_symlink(include_dir, folder.path() / link);
    arguments.push_back("-I" + (survives_nvcc(include_dir) ? include_dir : link));
  }
  std::vector<std::string> written_defines;
  for (const std::string& define : request.flags.defines) {
    if (survives_nvcc(define)) arguments.push_back("-D" + define);
    if (!survives_nvcc(define)) written_defines.push_back(define);
  }
  for (const auto& [name, text] : request.headers) replace_file(folder.path() / name, text);
  replace_file(folder.path() / "unit.cu", request.unit(written_defines));

  const Finished nvcc = run({arguments, folder.path(), {{"TMPDIR", "."}}});
  if (nvcc.status != 0)
    return {
        nvcc.output.empty() ? fmt::format("nvcc ended with status {}", nvcc.status) : nvcc.output, {}, {}};
  return {{}, read_file(folder.path() / "unit.ptx"), read_file(folder.path() / "unit.cubin")};
}

}  // namespace autotune
