#include "compile/source_unit.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "compile/commands.hpp"
#include "compile/fingerprint.hpp"
#include "compile/ptx.hpp"
#include "compile/stand_in.hpp"
#include "core/architectures.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/folders.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// nvcc reads more flags from two environment variables, and puts them around those on its command line.
CompileOptions with_environment(const CompileOptions& options) {
  const auto read = [](const char* variable) {
    return options_of_command(split_command(environment(variable)), fs::current_path());
  };
  CompileOptions all = read("NVCC_PREPEND_FLAGS");
  all.append(options);
  all.append(read("NVCC_APPEND_FLAGS"));
  return all;
}

TranslationUnit unit_of(const Spec& spec, const std::string& source, const CompileOptions& options) {
  Flags flags(with_environment(options));
  // The tuner sets these macros itself. In a program's build they select a winner, and make no profile stale.
  std::erase_if(flags.defines, [&](const std::string& define) {
    return std::ranges::find(spec.rule.macros, define.substr(0, define.find('='))) != spec.rule.macros.end();
  });
  if (!spec.max_registers.empty())
    std::erase_if(flags.device, [](const std::string& flag) { return flag.starts_with("--maxrregcount="); });
  return {source, std::move(flags), {}};
}

CompileRequest request_of(const Spec& spec, const Toolkit& toolkit, const fs::path& own_headers) {
  CompileRequest request{
      .toolkit = toolkit, .unit = unit_of(spec, spec.source, spec.options), .own_headers = own_headers};
  if (!request.unit.flags.is_relocatable) {
    if (spec.link.empty()) return request;
    throw BadInput("{} has files to \"link\", which takes separate compilation; add -rdc=true to its flags",
                   spec.name);
  }
  for (const std::string& source : spec.link)
    request.other_units.push_back(unit_of(spec, source, spec.options));
  for (const auto& [source, options] : spec.options.other_sources)
    request.other_units.push_back(unit_of(spec, source, options));
  return request;
}

/// The name goes into C++ source, so this throws BadInput if it is anything but a name.
std::string checked_function_name(const Spec& spec, const KernelConfig& config) {
  std::string name = spec.function_name(config);
  (void)KernelName(name);
  return name;
}

/// nvcc does not expand a macro in `#pragma unroll`, though other tuners' kernels often have one there.
std::string unroll_remedy(const Spec& spec, const std::string& error) {
  if (error.find("#pragma unroll") == std::string::npos) return {};
  for (const std::string& macro : spec.rule.macros) {
    if (error.find(fmt::format("identifier \"{}\" is undefined", macro)) == std::string::npos) continue;
    return fmt::format(
        "\nnvcc does not expand macros in #pragma unroll. Give it a constant:\n  constexpr int unroll = "
        "{};\n  #pragma unroll unroll",
        macro);
  }
  return {};
}

[[noreturn]] void refuse_redefinition(const std::string& macro, const MacroDefinition& definition) {
  throw BadInput(
      "{0} is tuned as a macro, but the file sets it at\n  {1}\nMake that a default:\n  #ifndef {0}\n  {2}\n "
      " #endif",
      macro, definition.place, definition.place.substr(definition.place.rfind(": #define") + 2));
}

}  // namespace

SourceUnit::SourceUnit(const Spec& spec, const Toolkit& toolkit, const std::filesystem::path& own_headers)
    : spec_(spec),
      request_(request_of(spec, toolkit, own_headers)),
      sources_(spec.source, request_.unit.flags, toolkit.include_dirs, own_headers) {
  for (const std::string& macro : spec.rule.macros) {
    for (const MacroDefinition& definition : sources_.definitions_of(macro)) {
      if (!definition.is_conditional) refuse_redefinition(macro, definition);
    }
  }
  if (sources_.has_computed_includes()) follow_computed_includes();
  hashes_ = sources_.hashes();
  contents_ = fmt::format("{}", hashes_);
  // Not every mix of macros and architectures was preprocessed, so the time makes every cache lookup miss.
  if (sources_.has_computed_includes())
    contents_ += std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  for (const SourceFile& file : sources_.files()) request_.files[fs::absolute(file.path)] = hash(file.text);
  adapt_to_sources(request_.unit, sources_, own_headers);
}

void SourceUnit::follow_computed_includes() {
  // The values of tuned macros may decide which header is included.
  constexpr std::size_t most_configs = 32;
  std::vector<KernelConfig> configs{spec_.baseline};
  for (std::size_t i = 0; i < spec_.params.size(); ++i) {
    const Parameter& macro = spec_.params[i];
    if (macro.kind != Parameter::Kind::macro) continue;
    const bool is_combined = configs.size() * macro.values.size() <= most_configs;
    for (const KernelConfig& config : is_combined ? configs : std::vector{spec_.baseline}) {
      for (const std::int64_t value : macro.values) {
        if (value != config.params[i].value) configs.emplace_back(config).params[i] = macro.with(value);
      }
    }
  }
  // A profile folder holds many GPUs, and all of them get one list of headers.
  std::map<std::string, CodeTarget> targets;
  for (const DescribedGpu& described : described_gpus()) {
    if (const auto code = find_target(described.gpu.model.compute_capability))
      targets.emplace(code->ptx, *code);
  }
  for (const KernelConfig& config : configs) {
    for (const auto& [name, code] : targets) {
      CompileRequest request = request_for(config, code);
      adapt_to_sources(request.unit, sources_, request.own_headers);
      try {
        sources_.add_preprocessed(preprocess(request));
      } catch (const BadInput&) {
        continue;  // It will not compile for this architecture either.
      }
      if (config != spec_.baseline || !sources_.mentions("__CUDA_ARCH__")) break;
    }
  }
}

MacroValues SourceUnit::macros_in_flags() const {
  return autotune::macros_in_flags(spec_, Flags(with_environment(spec_.options)));
}

std::optional<CodeTarget> SourceUnit::find_target(int compute_capability) const {
  return flags().architectures.target_for(compute_capability, request_.toolkit.major());
}

CodeTarget SourceUnit::target(const GpuModel& gpu) const {
  if (const auto found = find_target(gpu.compute_capability)) return *found;
  throw BadInput(
      "{0} is built for {1}, and none of those runs on {2}; add sm_{3} to the build's architectures, or name "
      "another GPU with --gpu",
      spec_.source, flags().architectures.describe(request_.toolkit.major()), gpu.name,
      gpu.compute_capability);
}

bool SourceUnit::prefers_batches() const {
  constexpr std::size_t many_headers = 300;
  return sources_.files().size() > many_headers && spec_.rule.macros.empty() && spec_.max_registers.empty() &&
         !flags().is_relocatable;
}

bool SourceUnit::may_use_nvrtc(const CodeTarget& target) const {
  if (prefers_batches()) return false;  // NVRTC would read every header again for each function.
  return target.name() == target.machine_code && !flags().is_relocatable && request_.unit.headers.empty();
}

bool SourceUnit::takes_bounds() const {
  return sources_.bounded_kernels().contains(split(spec_.name, '.').front());
}

BuildFingerprint SourceUnit::fingerprint(const GpuModel& gpu, const LinkedSources& linked) const {
  const std::optional<CodeTarget> code = find_target(gpu.compute_capability);
  BuildFingerprint build{request_.toolkit.name(), code ? code->name() : "none that this GPU runs",
                         fingerprint_flags(flags(), sources_), hashes_, hash(spec_.signature)};
  build.flags.insert(build.flags.end(), linked.flags.begin(), linked.flags.end());
  build.files.insert(linked.hashes.begin(), linked.hashes.end());
  return build;
}

std::string SourceUnit::identity(const KernelConfig& config) const {
  const Values macros = spec_.rule.macros_of(config);
  return fmt::format("{} {} {} {} {}", spec_.function_name(config), to_string(macros), config.max_registers,
                     as_attribute(config.bounds), config.bounds.spills_to_shared);
}

CompileRequest SourceUnit::request_for(const KernelConfig& config, const CodeTarget& target) const {
  CompileRequest request = request_;
  request.kernel = checked_function_name(spec_, config);
  request.target = target;
  const auto apply_config = [&](TranslationUnit& unit) {
    for (const NamedValue& macro : spec_.rule.macros_of(config))
      unit.flags.defines.push_back(to_string(Values{macro}));
    if (config.bounds.are_set())
      unit.flags.defines.push_back(
          fmt::format("AUTOTUNE_BOUNDS_{}={}", split(spec_.name, '.').front(), as_attribute(config.bounds)));
    if (config.max_registers > 0)
      unit.flags.device.push_back(fmt::format("--maxrregcount={}", config.max_registers));
  };
  apply_config(request.unit);
  std::ranges::for_each(request.other_units, apply_config);
  return request;
}

std::shared_future<Compiled> SourceUnit::compile(CompilePool& pool, const KernelConfig& config,
                                                 const CodeTarget& target, Compiler compiler) const {
  CompileRequest request = request_for(config, target);
  request.compiler = compiler;
  return pool.submit(request, contents_);
}

bool SourceUnit::may_join_batch(const KernelConfig& config) const {
  return !flags().is_relocatable && !config.bounds.are_set() &&
         same_build(spec_.rule, config, spec_.baseline);
}

std::vector<std::shared_future<Compiled>> SourceUnit::compile_batch(CompilePool& pool,
                                                                    const std::vector<KernelConfig>& configs,
                                                                    const CodeTarget& target) const {
  CompileRequest request = request_for(spec_.baseline, target);
  for (const KernelConfig& config : configs) request.batch.push_back(checked_function_name(spec_, config));
  return pool.submit_batch(std::move(request), contents_);
}

std::shared_future<Compiled> SourceUnit::recompile_with_bounds(CompilePool& pool, const Compiled& function,
                                                               const LaunchBounds& bounds,
                                                               const CodeTarget& target) const {
  CompileRequest request{.toolkit = request_.toolkit, .kernel = function.kernel.entry, .target = target};
  request.unit.flags = flags();
  request.ptx = with_launch_bounds(function.ptx, function.kernel.entry, bounds);
  return pool.submit(request, {});
}

std::vector<std::vector<ScalarField>> SourceUnit::parameter_fields(CompilePool& pool,
                                                                   const KernelConfig& config,
                                                                   const CodeTarget& target) const {
  CompileRequest request = request_for(config, target);
  request.lists_parameter_fields = true;
  const Compiled compiled = pool.submit(request, contents_).get();
  if (compiled.ok()) return compiled.parameter_fields;
  throw BadInput("cannot read the layout of the parameters of {} from a compile with -G:\n{}", request.kernel,
                 compiled.error);
}

void SourceUnit::require_tunable_macros(const CodeTarget& target) const {
  std::optional<std::string> text;
  for (const std::string& macro : spec_.rule.macros) {
    const std::vector<MacroDefinition> definitions = sources_.definitions_of(macro);
    if (definitions.empty()) continue;
    if (!text) text = preprocess(request_for(spec_.baseline, target));
    // The first is autotune's own.
    const std::string directive = fmt::format("\n#define {} ", macro);
    if (text->find(directive) != text->rfind(directive)) refuse_redefinition(macro, definitions.back());
  }
}

void SourceUnit::require(const Compiled& compiled, const KernelConfig& config) const {
  if (compiled.ok()) return;
  if (compiled.error.find("Unsupported gpu architecture") != std::string::npos) {
    throw Unavailable("{} cannot compile for this GPU ({}); set CUDA_HOME to a toolkit that can",
                      request_.toolkit.name(), compiled.error);
  }
  const std::string name = spec_.function_name(config);
  if (compiled.error.starts_with(marker_file)) {
    std::string explanation = explain_unresolved(KernelName(name), declared_kernels(sources_));
    // Only the compiler knows what is wrong with template arguments that were given.
    if (!explanation.empty() && name.find('<') != std::string::npos)
      explanation += fmt::format("\n{} gave: {}", name, split(compiled.error, '\n').front());
    if (!explanation.empty()) throw BadInput("{}: {}", spec_.source, explanation);
  }
  throw BadInput("cannot compile {} from {}:\n{}{}", name, spec_.source, compiled.error,
                 unroll_remedy(spec_, compiled.error));
}

}  // namespace autotune
