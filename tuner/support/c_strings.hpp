// Arrays of pointers for C interfaces. They are valid while the strings are.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace autotune {

template <class Strings, class Projection = std::identity>
std::vector<const char*> c_strings(const Strings& strings, Projection projection = {}) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const auto& item : strings) pointers.push_back(std::invoke(projection, item).c_str());
  return pointers;
}

/// As `exec` takes them: mutable, and ending in null.
inline std::vector<char*> exec_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace autotune
