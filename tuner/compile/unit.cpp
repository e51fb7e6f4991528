#include "compile/unit.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "compile/ptx.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "system/files.hpp"
#include "system/hash.hpp"

namespace autotune {
namespace {

CompileRequest request_of(const Spec& spec, const Toolkit& toolkit) {
  CompileRequest request{toolkit, spec.source, {}, {}, Flags(spec.options), {}, false};
  // The tuner sets these itself. In a program's own build they choose among the winners, and stale nothing.
  std::erase_if(request.flags.defines, [&](const std::string& define) {
    return std::ranges::find(spec.rule.macros, define.substr(0, define.find('='))) != spec.rule.macros.end();
  });
  if (!spec.max_registers.empty()) {
    std::erase_if(request.flags.device,
                  [](const std::string& flag) { return flag.starts_with("--maxrregcount="); });
  }
  return request;
}

/// A file that holds both a kernel and its launch site includes a header that is made from the kernel's own
/// profile. This one declares whatever the file uses from `tuned`, and instantiates no kernel.
std::string stand_in_header(const Sources& sources) {
  std::set<std::string> declarations;
  for (const SourceFile& file : sources.files()) {
    const std::vector<std::string_view>& t = file.tokens;
    for (std::size_t i = 0; i + 4 < t.size(); ++i) {
      if (t[i] != "tuned" || t[i + 1] != "::" || !is_identifier(t[i + 2])) continue;
      declarations.insert(t[i + 3] == "::"
                              ? fmt::format("namespace {} {{ extern const StandIn {}; }}", t[i + 2], t[i + 4])
                              : fmt::format("extern const StandIn {};", t[i + 2]));
    }
  }
  return fmt::format(
      "#ifndef AUTOTUNE_STAND_IN\n#define AUTOTUNE_STAND_IN\n#include "
      "<autotune/detail/generated.hpp>\nnamespace tuned {{\n"
      "struct StandIn {{\n  template <class... Args> autotune::Config operator()(Args&&...) const {{ return "
      "{{}}; }}\n"
      "  StandIn on(int) const;\n}};\n{}\n}}\n#endif\n",
      fmt::join(declarations, "\n"));
}

}  // namespace

Unit::Unit(const Spec& spec, const Toolkit& toolkit, const std::filesystem::path& own_headers)
    : spec_(spec),
      request_(request_of(spec, toolkit)),
      sources_(spec.source, request_.flags, toolkit.include_dirs, own_headers),
      hashes_(sources_.hashes()),
      contents_(fmt::format("{}", hashes_)) {
  for (const std::string& macro : spec.rule.macros) {
    const std::string definition = sources_.unguarded_definition(macro);
    if (definition.empty()) continue;
    throw BadInput(
        "{0} is tuned as a macro, but the file sets it at\n  {1}\nMake that a default:\n  #ifndef {0}\n  "
        "{2}\n  #endif",
        macro, definition, definition.substr(definition.rfind(": #define") + 2));
  }
  // No earlier cubin can be trusted if a header may have changed unseen.
  if (!sources_.unfollowed_includes().empty())
    contents_ += std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  for (const SourceFile& file : sources_.files()) request_.files[fs::absolute(file.path)] = hash(file.text);
  for (const std::string& header : sources_.generated_headers())
    request_.headers[header] = stand_in_header(sources_);
  if (!request_.headers.empty() || sources_.mentions("autotune"))
    request_.flags.include_dirs.push_back(own_headers);
}

Build Unit::fingerprint(const std::string& architecture) const {
  Build build{request_.toolkit.name(), request_.flags.target(architecture), request_.flags.device, hashes_,
              hash(spec_.signature)};
  for (const std::string& define : request_.flags.defines) {
    const std::string name = define.substr(0, define.find('='));
    // Build systems add these two by themselves, and they only matter to code that looks.
    if (name == "NDEBUG" && !sources_.mentions(name) && !sources_.mentions("assert")) continue;
    if (name.ends_with("_EXPORTS") && !sources_.mentions(name)) continue;
    const bool is_path = define.starts_with(name + "=/") || define.starts_with(name + "=\"/");
    build.flags.push_back("-D" + (is_path ? name + "=<path>" : define));
  }
  return build;
}

std::string Unit::kernel_name(const Setting& setting) const {
  Values values{{"block_x", setting.block.x}, {"block_y", setting.block.y}, {"block_z", setting.block.z}};
  values.insert(values.end(), setting.params.begin(), setting.params.end());
  return replace_identifiers(spec_.kernel, [&](std::string_view name) {
    const auto value = value_of(values, name);
    return value ? std::to_string(*value) : std::string(name);
  });
}

std::string Unit::identity(const Setting& setting) const {
  const Values macros(setting.params.begin() + std::ssize(spec_.rule.params), setting.params.end());
  return fmt::format("{} {} {}", kernel_name(setting), to_string(macros), setting.max_registers);
}

std::shared_future<Compiled> Unit::compile(CompilePool& pool, const Setting& setting,
                                           const std::string& architecture, bool nvrtc_only) const {
  CompileRequest request = request_;
  request.address = KernelName(kernel_name(setting)).address();
  request.architecture = request.flags.target(architecture);
  request.nvrtc_only = nvrtc_only;
  for (std::size_t i = spec_.rule.params.size(); i < setting.params.size(); ++i) {
    request.flags.defines.push_back(fmt::format("{}={}", setting.params[i].name, setting.params[i].value));
  }
  if (setting.max_registers > 0)
    request.flags.device.push_back(fmt::format("--maxrregcount={}", setting.max_registers));
  return pool.submit(request, contents_);
}

void Unit::require(const Compiled& compiled, const Setting& setting) const {
  if (compiled.ok()) return;
  if (compiled.error.find("Unsupported gpu architecture") != std::string::npos) {
    throw Unavailable("{} cannot compile for this GPU ({}); set CUDA_HOME to a toolkit that can",
                      request_.toolkit.name(), compiled.error);
  }
  const std::string name = kernel_name(setting);
  if (compiled.error.starts_with(marker_file)) {
    std::string explanation = explain_unresolved(KernelName(name), declared_kernels(sources_));
    // Only the compiler knows what is wrong with template arguments that were given.
    if (!explanation.empty() && name.find('<') != std::string::npos)
      explanation += fmt::format("\n{} gave: {}", name, split(compiled.error, '\n').front());
    if (!explanation.empty()) throw BadInput("{}: {}", spec_.source, explanation);
  }
  throw BadInput("cannot compile {} from {}:\n{}", name, spec_.source, compiled.error);
}

}  // namespace autotune
