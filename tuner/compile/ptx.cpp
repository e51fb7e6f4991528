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

std::map<std::string_view, Definition> definitions_of(Tokens tokens) {
  std::map<std::string_view, Definition> definitions;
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
    if (definition.body.size() > 1 || !definitions.contains(name)) definitions[name] = definition;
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
  if (name.find('$') != std::string_view::npos || name.starts_with("__")) return;
  const std::string mangled(name);
  const std::string cpp_name = demangle(mangled);
  const bool is_constant = has_directive(variable.head, "const");
  const auto space = find_directive(variable.head, is_constant ? "const" : "global");
  kernel.symbols.push_back(
      {cpp_name, mangled, bytes_of({space, variable.head.end()}), is_constant, variable.body.size() > 1});
}

/// Of "autotune_signature<void (*)(int, float*)>".
std::vector<std::string> parameter_types(const std::string& signature) {
  const std::size_t open = signature.find(")(");
  const std::size_t close = signature.rfind(')');
  if (open == std::string::npos || close <= open + 1) return {};
  return split_arguments(std::string_view(signature).substr(open + 2, close - open - 2));
}

}  // namespace

std::string entry_marker(const std::string& address) {
  // NVRTC takes a kernel's address as a constant only while it keeps its type.
  return fmt::format(
      "template <class> __device__ char autotune_signature = 1;\n"
      "#line 1 \"{0}\"\n"
      "extern \"C\" {{ __device__ auto autotune_entry = {1};\n"
      "__device__ char* autotune_type = &autotune_signature<decltype(autotune_entry)>; }}\n",
      marker_file, address);
}

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

KernelInfo read_ptx(std::string_view ptx) {
  const std::vector<std::string_view> tokens = tokenize(ptx);
  const auto definitions = definitions_of(tokens);

  KernelInfo kernel;
  for (const std::string_view name : {"autotune_entry", "autotune_type"}) {
    const auto marker = definitions.find(name);
    if (marker == definitions.end()) continue;
    for (const std::string_view token : marker->second.body) {
      const auto found = definitions.find(token);
      if (found == definitions.end()) continue;
      if (has_directive(found->second.head, "entry")) kernel.entry = token;
      if (!found->second.is_function) kernel.parameter_types = parameter_types(demangle(std::string(token)));
    }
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
