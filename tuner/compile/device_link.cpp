#include "compile/device_link.hpp"

#include <algorithm>

#include "analysis/symbol_names.hpp"
#include "compile/fingerprint.hpp"
#include "compile/ptx.hpp"
#include "compile/stand_in.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// Tests by its text alone whether a file may define one of `symbols`, and so is worth compiling.
bool may_define(const Sources& sources, const std::set<std::string>& symbols) {
  return std::ranges::any_of(symbols, [&](const std::string& symbol) {
    const std::string name = unqualified_name(demangle(symbol));
    return !is_identifier(name) || sources.mentions(name);
  });
}

bool includes_file(const Sources& sources, const fs::path& path) {
  return std::ranges::any_of(sources.files(), [&](const SourceFile& file) {
    std::error_code missing;
    return fs::equivalent(file.path, path, missing);
  });
}

/// Returns the options that make nvlink optimise LTO-IR. nvlink wants libnvvm and libdevice under one folder,
/// which is not the layout of a toolkit installed from Python wheels.
std::vector<std::string> lto_options(const Toolkit& toolkit, const Flags& flags, const fs::path& scratch) {
  const auto library = std::ranges::find_if(
      toolkit.library_dirs, [](const fs::path& folder) { return fs::exists(folder / "libnvvm.so"); });
  if (library == toolkit.library_dirs.end())
    throw BadInput("-dlto needs libnvvm.so, which {} lacks; install it, or build without -dlto",
                   toolkit.name());
  fs::create_directory_symlink(*library, scratch / "lib64");
  fs::create_directory_symlink(toolkit.root() / "nvvm/libdevice", scratch / "libdevice");
  // The host code that refers to the kernel and its variables is not here, so nothing may be removed as
  // unused.
  std::vector<std::string> options{"-dlto", "-nvvmpath=.", "-ignore-host-info"};
  for (const std::string& flag : flags.device) {
    if (flag.starts_with("--maxrregcount=")) options.push_back(flag);
    if (flag.starts_with("--ptxas-options=")) options.push_back("-Xptxas" + flag.substr(flag.find('=')));
  }
  return options;
}

}  // namespace

LinkedSources link_device_code(const CompileRequest& request, Binary& binary) {
  const Flags& flags = request.unit.flags;
  const TemporaryFolder scratch;
  std::vector<std::string> arguments = flags.link_options;
  const auto add_input = [&](const Flags& its_flags, const Binary& input) {
    arguments.push_back(fmt::format("{}.{}", arguments.size(), its_flags.uses_lto ? "fatbin" : "cubin"));
    replace_file(scratch.path() / arguments.back(), input.cubin);
  };
  add_input(flags, binary);

  LinkedSources linked;
  std::vector<TranslationUnit> others = request.other_units;
  std::set<std::string> missing = read_ptx(binary.ptx).undefined_symbols;
  for (auto other = others.begin(); other != others.end() && !missing.empty();) {
    const Sources sources(other->source, other->flags, request.toolkit.include_dirs, request.own_headers);
    if (!may_define(sources, missing) || includes_file(sources, request.unit.source)) {
      ++other;
      continue;
    }
    adapt_to_sources(*other, sources, request.own_headers);
    const Binary compiled = compile_with_nvcc(request, *other, {});
    const std::set<std::string> still_missing = read_ptx(binary.ptx + compiled.ptx).undefined_symbols;
    if (std::ranges::includes(still_missing, missing)) {
      ++other;
      continue;
    }
    missing = still_missing;
    binary.ptx += compiled.ptx;
    add_input(other->flags, compiled);
    linked.hashes.merge(sources.hashes());
    for (const std::string& flag : fingerprint_flags(other->flags, sources))
      linked.flags.push_back(fmt::format("{}:{}", sources.files().front().name, flag));
    for (const SourceFile& file : sources.files()) linked.paths.push_back(file.path);
    // This file may need a symbol from one that was skipped, so the scan starts again.
    others.erase(other);
    other = others.begin();
  }
  if (!missing.empty()) {
    throw BadInput(
        "it uses {}, which none of its files defines; name the file that does in the spec's \"link\"",
        demangle(*missing.begin()));
  }

  // Other kernels in these files may need symbols that were never looked for, so only this one is linked.
  if (has_undefined_symbols(binary.ptx)) arguments.push_back("-kernels-used=" + read_ptx(binary.ptx).entry);
  if (flags.uses_lto)
    std::ranges::copy(lto_options(request.toolkit, flags, scratch.path()), std::back_inserter(arguments));
  for (const std::string& folder : request.toolkit.library_dirs) arguments.push_back("-L" + folder);
  arguments.insert(arguments.end(),
                   {"-m64", "--arch=" + request.target.machine_code, "-lcudadevrt", "-o", "linked.cubin"});
  request.toolkit.run("nvlink", arguments, scratch.path());
  binary.cubin = read_file(scratch.path() / "linked.cubin");
  return linked;
}

}  // namespace autotune
