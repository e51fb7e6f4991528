#include "compile/ptx.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "analysis/block_analysis.hpp"
#include "analysis/symbol_names.hpp"
#include "analysis/waits.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using analysis::PtxDefinition;
using analysis::PtxModule;

void read_entry(const PtxDefinition& entry, KernelInfo& kernel) {
  for (const analysis::PtxVariable& parameter : entry.parameters)
    kernel.parameter_bytes.push_back(parameter.bytes);
  if (const auto& bound = entry.required_block ? entry.required_block : entry.max_block)
    kernel.resources.max_threads = static_cast<int>(std::min<std::uint64_t>(bound->volume(), INT32_MAX));
  kernel.resources.cluster = entry.cluster.value_or(Dims{});
  kernel.required_block = entry.required_block;
  if (entry.required_block || entry.max_block)
    kernel.bounds = {kernel.resources.max_threads, entry.min_blocks};
  kernel.limits_registers = entry.directives.find(".maxnreg") != std::string_view::npos;
}

/// Shrinks the large arrays that only other kernels use, since each copy of a module would allocate them
/// again.
std::string without_unused_arrays(std::string_view ptx, const std::string& entry) {
  constexpr std::uint64_t largest_kept_bytes = 4096;
  const PtxModule module(ptx);
  const PtxDefinition* kernel = module.find(entry);
  if (kernel == nullptr || kernel->body.empty()) throw BadInput("the PTX does not define {}", entry);
  const std::vector<const PtxDefinition*> used = module.reachable_from(*kernel);
  std::string result;
  std::size_t copied = 0;
  for (const PtxDefinition& array : module.definitions()) {
    if (array.variable.space != analysis::StateSpace::global || array.is_extern ||
        array.variable.bytes <= largest_kept_bytes || std::ranges::count(used, &array) > 0)
      continue;
    const auto name_end = static_cast<std::size_t>(array.name.data() - ptx.data()) + array.name.size();
    if (name_end < copied) continue;
    result.append(ptx, copied, name_end - copied) += "[1]";
    copied = std::min(ptx.find(';', name_end), ptx.size());
  }
  return result.append(ptx, copied);
}

bool calls_through_pointer(const PtxDefinition& function) {
  return function.body.find(".callprototype") != std::string_view::npos;
}

/// Whether a kernel that uses this definition can run from another module than the program's.
bool is_same_in_any_module(const PtxDefinition& used) {
  if (used.kind != PtxDefinition::Kind::variable)
    return (!used.body.empty() || used.name == "__assertfail") && !calls_through_pointer(used);
  return used.variable.space == analysis::StateSpace::shared || used.name.starts_with("$str") ||
         used.name.starts_with("__unnamed") || used.name.starts_with("__cudart_");
}

void read_variable(const PtxDefinition& definition, KernelInfo& kernel) {
  const analysis::PtxVariable& variable = definition.variable;
  if (variable.space == analysis::StateSpace::shared) {
    kernel.uses_dynamic_shared = kernel.uses_dynamic_shared || definition.is_extern;
    return;
  }
  // The compiler's own variables are skipped: strings, and tables such as the one behind sinf.
  const std::string mangled(variable.name);
  const std::string cpp_name = demangle(mangled);
  if (mangled.find('$') != std::string::npos || (mangled.starts_with("__") && cpp_name == mangled)) return;
  kernel.symbols.push_back({cpp_name, mangled, variable.bytes,
                            variable.space == analysis::StateSpace::constant, !definition.body.empty()});
}

/// Finds the kernel and its parameter types from the marker's name, which looks like "void
/// autotune_marker<void (*)(int, float*), &(scale(int, float*))>()".
void read_marker(std::string_view marker, const PtxModule& module, KernelInfo& kernel) {
  constexpr std::string_view type_start = "void (*)(";
  marker.remove_prefix(marker.find('<') + 1);
  const std::size_t type_end = marker.find("), &");
  if (!marker.starts_with(type_start) || type_end == std::string_view::npos || !marker.ends_with(">()"))
    return;
  const std::string_view parameters = marker.substr(type_start.size(), type_end - type_start.size());
  marker.remove_suffix(3);
  const std::string_view address = trim(marker.substr(type_end + 4));
  if (!parameters.empty()) kernel.parameter_types = split_arguments(parameters);

  // The demangler writes the whole signature in parentheses, or else only the qualified name.
  const std::string signature = address.starts_with('(') && address.ends_with(')')
                                    ? std::string(address.substr(1, address.size() - 2))
                                    : fmt::format("{}({})", address, parameters);
  const std::string c_name = unqualified_name(signature);
  for (const PtxDefinition& definition : module.definitions()) {
    if (definition.kind != PtxDefinition::Kind::kernel) continue;
    const std::string_view name = definition.name;
    if (demangle(std::string(name)) == signature || (name == c_name && kernel.entry.empty()))
      kernel.entry = name;
  }
}

/// Fills in only the entry and the parameters' types.
KernelInfo marked_kernel(const PtxModule& module, const std::string& suffix) {
  const std::string start = fmt::format("void autotune_marker{}<", suffix);
  KernelInfo kernel;
  for (const PtxDefinition& definition : module.definitions()) {
    if (definition.name.find("autotune_marker") == std::string_view::npos) continue;
    if (const std::string marker = demangle(std::string(definition.name)); marker.starts_with(start))
      read_marker(marker, module, kernel);
  }
  return kernel;
}

bool is_device_side_launch(std::string_view function) {
  return function.find("LaunchDevice") != std::string_view::npos || function == "cudaGraphLaunch";
}

/// Whether another of the program's files must define the symbol, and not the driver or the device runtime.
bool is_undefined(const PtxDefinition& definition) {
  if (!definition.is_extern || definition.variable.space == analysis::StateSpace::shared) return false;
  const std::string_view name = definition.name;
  constexpr std::array from_the_driver{"vprintf", "malloc", "free"};
  const bool is_of_runtime = name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
  return std::ranges::count(from_the_driver, name) == 0 && !name.starts_with("__") && !is_of_runtime;
}

/// Whether the code names a function anywhere but in a call. Such an address would differ in another module.
bool takes_function_address(const PtxDefinition& user, const PtxModule& module) {
  bool is_in_call = false;
  for (analysis::PtxLexer lexer(user.body); !lexer.at_end();) {
    const std::string_view token = lexer.take();
    is_in_call = token != ";" && (is_in_call || token == "call" || token.starts_with("call."));
    const PtxDefinition* named =
        is_in_call || token.starts_with('%') ? nullptr : module.find(token, user.file);
    if (named != nullptr && named->kind != PtxDefinition::Kind::variable) return true;
  }
  return false;
}

KernelInfo with_code(KernelInfo kernel, const PtxModule& module) {
  const PtxDefinition* entry = module.find(kernel.entry);
  if (entry == nullptr || entry->body.empty())
    throw BadInput("it is not a __global__ function that this file defines");
  read_entry(*entry, kernel);
  kernel.parameter_types.resize(kernel.parameter_bytes.size());

  kernel.is_self_contained = true;
  for (const PtxDefinition* used : module.reachable_from(*entry)) {
    kernel.may_wait = kernel.may_wait || analysis::may_wait_in(used->body);
    kernel.is_self_contained =
        kernel.is_self_contained && is_same_in_any_module(*used) && !takes_function_address(*used, module);
    if (is_undefined(*used)) kernel.undefined_symbols.emplace(used->name);
    if (used->kind == PtxDefinition::Kind::variable) {
      read_variable(*used, kernel);
      continue;
    }
    if (used->body.empty() && is_device_side_launch(used->name)) {
      throw BadInput(
          "it makes a device-side launch (dynamic parallelism), which autotune cannot verify or time; tune "
          "the kernel that it launches");
    }
    kernel.functions.emplace_back(used->name);
    kernel.prints = kernel.prints || used->name == "vprintf";
  }

  const analysis::KernelCode code = analysis::decode_kernel(module, *entry);
  kernel.blocks = analysis::analyze_blocks(code);
  // This register holds the address of a cooperative launch's barrier.
  kernel.syncs_grid = std::ranges::count(code.other_specials, "%envreg1") > 0;
  return kernel;
}

}  // namespace

std::array<std::string, 2> kernel_addresses(const KernelName& kernel, const std::string& suffix) {
  const std::string address = '&' + kernel.function;
  const std::string type = kernel.parameters ? "void (*)" + *kernel.parameters : "decltype(" + address + ')';
  return {fmt::format("static_cast<{}>({})", type, address),
          fmt::format("&autotune_marker{}<{}, {}>", suffix, type, address)};
}

std::string entry_marker(const KernelName& kernel, const std::string& suffix) {
  const auto [own, marker] = kernel_addresses(kernel, suffix);
  return fmt::format(
      "template <class Type, Type Kernel> __global__ void autotune_marker{0}() {{}}\n"
      "#ifndef __CUDACC_RTC__\n"
      "#line 1 \"{1}\"\n"
      "void* autotune_kernels{0}[] = {{(void*){2}, (void*){3}}};\n"
      "#endif\n",
      suffix, marker_file, own, marker);
}

std::string with_launch_bounds(std::string_view whole_ptx, const std::string& entry,
                               const LaunchBounds& bounds) {
  const std::string trimmed = without_unused_arrays(whole_ptx, entry);
  const std::string_view ptx = trimmed;
  const PtxModule module(ptx);
  const PtxDefinition* kernel = module.find(entry);
  if (kernel == nullptr || kernel->body.empty()) throw BadInput("the PTX does not define {}", entry);
  std::string directives(kernel->directives);
  for (const char* replaced : {".maxntid", ".minnctapersm"}) {
    // Only numbers lie between one of these and the next directive.
    if (const std::size_t at = directives.find(replaced); at != std::string::npos)
      directives.erase(at, directives.find('.', at + 1) - at);
  }
  if (!kernel->required_block) directives += fmt::format("\n.maxntid {}, 1, 1", bounds.max_threads);
  const auto start = static_cast<std::size_t>(kernel->directives.data() - ptx.data());
  return fmt::format("{}{}\n.minnctapersm {}\n{{{}{}", ptx.substr(0, start), directives, bounds.min_blocks,
                     bounds.spills_to_shared ? "\n.pragma \"enable_smem_spilling\";" : "",
                     ptx.substr(start + kernel->directives.size() + 1));
}

std::set<std::string> kernels_that_never_wait(std::string_view ptx) {
  const PtxModule module(ptx);
  const auto runs_unseen_code = [](const PtxDefinition* used) {
    return is_undefined(*used) || is_device_side_launch(used->name) || calls_through_pointer(*used);
  };
  // Unlike KernelInfo::may_wait, this asks for a loop too, since only spinning can hold an SM.
  const auto may_spin = [&](const std::vector<const PtxDefinition*>& code) {
    return std::ranges::any_of(code, runs_unseen_code) ||
           (std::ranges::any_of(code, analysis::may_wait_in, &PtxDefinition::body) &&
            std::ranges::any_of(code, analysis::has_loop, &PtxDefinition::body));
  };
  std::set<std::string> names;
  std::set<std::string> waiting;
  for (const PtxDefinition& kernel : module.definitions()) {
    if (kernel.kind != PtxDefinition::Kind::kernel || kernel.body.empty()) continue;
    (may_spin(module.reachable_from(kernel)) ? waiting : names).emplace(kernel.name);
  }
  // Files that are linked together may each have a private kernel of the same name.
  std::erase_if(names, [&](const std::string& name) { return waiting.contains(name); });
  return names;
}

bool has_undefined_symbols(std::string_view ptx) {
  const PtxModule module(ptx);
  return std::ranges::any_of(module.definitions(), [&](const PtxDefinition& definition) {
    return is_undefined(*module.find(definition.name, definition.file));
  });
}

KernelInfo read_ptx(std::string_view ptx) { return read_marked_ptx(ptx, {}); }

KernelInfo read_marked_ptx(std::string_view ptx, const std::string& suffix) {
  const PtxModule module(ptx);
  return with_code(marked_kernel(module, suffix), module);
}

std::string with_one_marked_kernel(std::string_view ptx, const std::vector<std::string>& suffixes,
                                   const std::string& kept) {
  const PtxModule module(ptx);
  std::set<std::string, std::less<>> others;
  for (const std::string& suffix : suffixes) others.insert(marked_kernel(module, suffix).entry);
  others.erase(marked_kernel(module, kept).entry);
  std::string result;
  std::size_t copied = 0;
  for (const PtxDefinition& kernel : module.definitions()) {
    if (kernel.kind != PtxDefinition::Kind::kernel || kernel.body.empty() || !others.contains(kernel.name))
      continue;
    const std::size_t line = ptx.rfind('\n', static_cast<std::size_t>(kernel.name.data() - ptx.data()));
    result.append(ptx, copied, std::max(line + 1, copied) - copied);
    copied = static_cast<std::size_t>(kernel.body.data() - ptx.data()) + kernel.body.size();
  }
  return result.append(ptx, copied);
}

KernelInfo read_ptx(std::string_view ptx, const std::string& entry) {
  return with_code({.entry = entry}, PtxModule(ptx));
}

}  // namespace autotune
