#include "analysis/symbol_names.hpp"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>

#include <algorithm>
#include "support/text.hpp"

namespace autotune {

std::string demangle(const std::string& name) {
  // With -rdc, a static name gets a prefix: "__nv_static_", a length, and that many characters between
  // underscores.
  constexpr std::string_view static_start = "__nv_static_";
  if (name.starts_with(static_start)) {
    const std::size_t module = name.find('_', static_start.size());
    std::size_t length = 0;
    std::from_chars(name.data() + static_start.size(), name.data() + name.size(), length);
    if (module != std::string::npos && length < name.size() && module + length + 2 < name.size() &&
        !name.substr(module + length + 2).starts_with(static_start))
      return demangle(name.substr(module + length + 2));
  }
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

DemangledFunction::DemangledFunction(const std::string& symbol) : name(demangle(symbol)) {
  if (name.starts_with("void ")) name.erase(0, 5);
  int depth = 0;
  for (std::size_t at = name.size(); name.ends_with(')') && at-- > 1;) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth > 0) continue;
    if (at + 2 < name.size()) parameter_types = split_arguments(name.substr(at + 1, name.size() - at - 2));
    name.resize(at);
    break;
  }
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = name.find(unnamed); at != std::string::npos; at = name.find(unnamed, at))
    name.erase(at, unnamed.size());
  // Numba puts its version and its options into tags such as "[abi:v1]".
  for (std::size_t at = name.find("[abi:"); at != std::string::npos; at = name.find("[abi:", at))
    name.erase(at, std::min(name.find(']', at), name.size()) - at + 1);
}

}  // namespace autotune
