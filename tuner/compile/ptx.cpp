#include "compile/ptx.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "compile/tokens.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace autotune {
namespace {

using Tokens = std::span<const std::string_view>;

std::uint64_t number(std::string_view token) {
  std::uint64_t value = 0;
  std::from_chars(token.data(), token.data() + token.size(), value);
  return value;
}

/// Where `.name` is, or the end.
Tokens::iterator find_directive(Tokens tokens, std::string_view name) {
  const auto dot = std::ranges::adjacent_find(tokens, [&](auto a, auto b) { return a == "." && b == name; });
  return dot == tokens.end() ? dot : dot + 1;
}

bool has_directive(Tokens tokens, std::string_view name) {
  return find_directive(tokens, name) != tokens.end();
}

Tokens before(Tokens tokens, std::string_view token) {
  return {tokens.begin(), std::ranges::find(tokens, token)};
}

/// Of `.align 8 .b8 name[24]`.
std::uint64_t bytes_of(Tokens declaration) {
  std::uint64_t bytes = 1;
  for (std::size_t i = 1; i < declaration.size(); ++i) {
    const std::string_view token = declaration[i];
    if (declaration[i - 1] == "[") bytes *= number(token);
    if (declaration[i - 1] == "." && number(token.substr(1)) >= 8) bytes *= number(token.substr(1)) / 8;
  }
  return bytes;
}

/// Of `.maxntid 128, 1, 1`.
std::optional<Dims> dims_after(Tokens tokens, std::string_view directive) {
  auto at = find_directive(tokens, directive);
  if (at == tokens.end()) return std::nullopt;
  std::array<unsigned, 3> dims{1, 1, 1};
  for (unsigned& dim : dims) {
    if (tokens.end() - at < 2 || (*at != directive && *at != ",")) break;
    dim = static_cast<unsigned>(number(at[1]));
    at += 2;
  }
  return Dims{dims[0], dims[1], dims[2]};
}

/// A function or a variable at the top level.
struct Definition {
  Tokens head;
  Tokens body;  // or initialiser
  bool is_function = false;
};

using Definitions = std::map<std::string_view, Definition>;

Definitions definitions_of(Tokens tokens) {
  Definitions definitions;
  while (!tokens.empty()) {
    const auto head_end =
        std::ranges::find_if(tokens, [](auto token) { return token == "{" || token == "=" || token == ";"; });
    auto end = head_end;
    for (int depth = 0; end != tokens.end();) {
      const std::string_view token = *end++;
      depth += (token == "{" ? 1 : 0) - (token == "}" ? 1 : 0);
      if (depth <= 0 && (token == ";" || (token == "}" && *head_end == "{"))) break;
    }
    const Tokens head(tokens.begin(), head_end);
    const Definition definition{
        head, {head_end, end}, has_directive(head, "entry") || has_directive(head, "func")};
    tokens = Tokens(end, tokens.end());

    // The name is the last word outside brackets that is neither a directive nor, in a function, after one.
    std::string_view name;
    int depth = 0;
    for (std::size_t i = 1; i < head.size(); ++i) {
      depth += (head[i] == "(" ? 1 : 0) - (head[i] == ")" ? 1 : 0);
      const bool is_word = is_identifier(head[i]) || head[i].find('$') != std::string_view::npos;
      if (depth == 0 && is_word && head[i - 1] != ".") name = head[i];
    }
    const auto [known, is_new] = definitions.try_emplace(name, definition);
    if (definition.body.size() > 1 || (known->second.body.size() <= 1 && !has_directive(head, "extern")))
      known->second = definition;
  }
  return definitions;
}

void read_entry(Tokens head, KernelInfo& kernel) {
  const Tokens parameters = before(head, ")");
  for (auto at = std::ranges::find(parameters, "("); parameters.end() - at > 1;) {
    const Tokens parameter = before({at + 1, parameters.end()}, ",");
    kernel.parameter_bytes.push_back(bytes_of(parameter));
    at = parameter.end();
  }
  for (const char* bound : {"maxntid", "reqntid"}) {
    if (const auto dims = dims_after(head, bound))
      kernel.resources.max_threads = static_cast<int>(std::min<std::uint64_t>(dims->volume(), INT32_MAX));
  }
  kernel.resources.cluster = dims_after(head, "reqnctapercluster").value_or(Dims{});
}

/// Notes the special registers, such as `%ctaid.y`, that `body` reads.
void read_registers(Tokens body, KernelInfo& kernel) {
  for (std::size_t i = 1; i + 2 < body.size(); ++i) {
    if (body[i - 1] != "%") continue;
    const int rank = body[i + 1] == "." ? std::clamp(body[i + 2].front() - 'x' + 1, 1, 3) : 1;
    if (body[i] == "tid") kernel.thread_rank = std::max(kernel.thread_rank, rank);
    if (body[i] == "ctaid" || body[i] == "clusterid") kernel.block_rank = std::max(kernel.block_rank, rank);
    if (body[i] == "nctaid" || body[i] == "nclusterid") kernel.reads_grid_size = true;
    if (body[i] == "envreg1") kernel.syncs_grid = true;  // the address of a cooperative launch's barrier
  }
}

void read_variable(std::string_view name, const Definition& variable, KernelInfo& kernel) {
  if (has_directive(variable.head, "shared")) {
    kernel.uses_dynamic_shared = kernel.uses_dynamic_shared || has_directive(variable.head, "extern");
    return;
  }
  // The compiler's own: strings, and tables such as the one behind sinf.
  const std::string mangled(name);
  const std::string cpp_name = demangle(mangled);
  if (name.find('$') != std::string_view::npos || (name.starts_with("__") && cpp_name == mangled)) return;
  const bool is_constant = has_directive(variable.head, "const");
  const auto space = find_directive(variable.head, is_constant ? "const" : "global");
  kernel.symbols.push_back(
      {cpp_name, mangled, bytes_of({space, variable.head.end()}), is_constant, variable.body.size() > 1});
}

constexpr std::string_view marker_start = "void autotune_marker<";

/// Finds the kernel and its parameter types by the marker's name, which is the like of
/// "void autotune_marker<void (*)(int, float*), &(scale(int, float*))>()".
void read_marker(std::string_view marker, const Definitions& definitions, KernelInfo& kernel) {
  constexpr std::string_view type_start = "void (*)(";
  marker.remove_prefix(marker_start.size());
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
  for (const auto& [name, definition] : definitions) {
    if (!has_directive(definition.head, "entry")) continue;
    if (demangle(std::string(name)) == signature || (name == c_name && kernel.entry.empty()))
      kernel.entry = name;
  }
}

bool is_device_side_launch(std::string_view function) {
  return function.find("LaunchDevice") != std::string_view::npos || function == "cudaGraphLaunch";
}

/// Whether another of the program's files must define it. The rest is the driver's or the device runtime's.
bool is_undefined(std::string_view name, const Definition& definition) {
  if (!has_directive(definition.head, "extern") || has_directive(definition.head, "shared")) return false;
  constexpr std::array from_the_driver{"vprintf", "malloc", "free"};
  const bool is_of_runtime = name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
  return std::ranges::count(from_the_driver, name) == 0 && !name.starts_with("__") && !is_of_runtime;
}

}  // namespace

std::array<std::string, 2> kernel_addresses(const KernelName& kernel) {
  const std::string address = '&' + kernel.function;
  const std::string type = kernel.parameters ? "void (*)" + *kernel.parameters : "decltype(" + address + ')';
  return {fmt::format("static_cast<{}>({})", type, address),
          fmt::format("&autotune_marker<{}, {}>", type, address)};
}

std::string entry_marker(const KernelName& kernel) {
  const auto [own, marker] = kernel_addresses(kernel);
  return fmt::format(
      "template <class Type, Type Kernel> __global__ void autotune_marker() {{}}\n"
      "#ifndef __CUDACC_RTC__\n"
      "#line 1 \"{}\"\n"
      "void* autotune_kernels[] = {{(void*){}, (void*){}}};\n"
      "#endif\n",
      marker_file, own, marker);
}

std::string demangle(const std::string& name) {
  // With -rdc, a static name gets a prefix: "__nv_static_", a length, and that many characters between
  // underscores.
  constexpr std::string_view static_start = "__nv_static_";
  if (name.starts_with(static_start)) {
    const std::size_t module = name.find('_', static_start.size());
    const std::uint64_t length = number(std::string_view(name).substr(static_start.size()));
    if (module != std::string::npos && length < name.size() && module + length + 2 < name.size() &&
        !name.substr(module + length + 2).starts_with(static_start))
      return demangle(name.substr(module + length + 2));
  }
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

bool has_undefined_symbols(std::string_view ptx) {
  const std::vector<std::string_view> tokens = tokenize(ptx);
  return std::ranges::any_of(definitions_of(tokens),
                             [](const auto& item) { return is_undefined(item.first, item.second); });
}

KernelInfo read_ptx(std::string_view ptx) {
  const std::vector<std::string_view> tokens = tokenize(ptx);
  const Definitions definitions = definitions_of(tokens);

  KernelInfo kernel;
  for (const auto& [name, definition] : definitions) {
    if (name.find("autotune_marker") == std::string_view::npos) continue;
    if (const std::string marker = demangle(std::string(name)); marker.starts_with(marker_start))
      read_marker(marker, definitions, kernel);
  }
  if (kernel.entry.empty() || definitions.at(kernel.entry).body.size() <= 1) {
    throw BadInput("it is not a __global__ function that this file defines");
  }
  read_entry(definitions.at(kernel.entry).head, kernel);
  kernel.parameter_types.resize(kernel.parameter_bytes.size());

  std::vector<std::string_view> pending{kernel.entry};
  std::set<std::string_view> reached{kernel.entry};
  while (!pending.empty()) {
    const auto& [name, definition] = *definitions.find(pending.back());
    pending.pop_back();
    if (is_undefined(name, definition)) kernel.undefined_symbols.emplace(name);
    if (definition.is_function && definition.body.size() <= 1 && is_device_side_launch(name)) {
      throw BadInput(
          "it makes a device-side launch (dynamic parallelism), which autotune cannot verify or time; tune "
          "the "
          "kernel that it launches");
    }
    if (definition.is_function) kernel.functions.emplace_back(name);
    if (definition.is_function) read_registers(definition.body, kernel);
    if (!definition.is_function) read_variable(name, definition, kernel);
    for (std::size_t i = 1; i < definition.body.size(); ++i) {
      const std::string_view token = definition.body[i];
      const std::string_view previous = definition.body[i - 1];
      // A variable may be called `x`, `r1` or `add`: skip modifiers, registers and opcodes.
      const bool is_opcode = i + 1 < definition.body.size() && definition.body[i + 1] == ".";
      if (previous == "." || previous == "%" || is_opcode) continue;
      if (definitions.contains(token) && reached.insert(token).second) pending.push_back(token);
    }
  }
  kernel.prints = reached.contains("vprintf");
  return kernel;
}

}  // namespace autotune
