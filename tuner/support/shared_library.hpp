#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <string>
#include <vector>

#include "support/errors.hpp"

namespace autotune {

/// A library opened at run time, and never closed. Failures throw Unavailable.
class SharedLibrary {
 public:
  /// Looks in `folders`, then where the loader does.
  SharedLibrary(const std::string& name, const std::vector<std::string>& folders) {
    for (const std::filesystem::path folder : folders) {
      if (handle_ == nullptr) handle_ = dlopen((folder / name).c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
    if (handle_ == nullptr) handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ == nullptr) throw Unavailable("{}", dlerror());
  }

  template <class Function>
  Function* get(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw Unavailable("{}", dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace autotune

/// The function `name` of `library`, with the type that its header declares.
#define AUTOTUNE_IMPORT(library, name) (library).get<decltype(name)>(#name)
