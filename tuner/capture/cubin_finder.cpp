#include "capture/cubin_finder.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/elf.hpp"
#include "support/limits.hpp"

namespace autotune {
namespace {

// Driver 580 needs the offsets 88 and 32. These limits leave room for other versions, and keep the search
// brief.
constexpr std::size_t longest_route = 2;
constexpr std::size_t largest_struct_bytes = 1024;

bool copy_if_readable(void* destination, const char* source, std::size_t bytes) {
  const iovec to{destination, bytes};
  const iovec from{const_cast<char*>(source), bytes};
  return source != nullptr && process_vm_readv(getpid(), &to, 1, &from, 1, 0) == static_cast<ssize_t>(bytes);
}

/// Returns null if the route meets a word that is no pointer.
const char* end_of_route(const void* handle, const PointerRoute& route) {
  const char* address = static_cast<const char*>(handle);
  for (const std::size_t offset : route) {
    char first_byte = 0;
    if (!copy_if_readable(static_cast<void*>(&address), address + offset, sizeof address) ||
        !copy_if_readable(&first_byte, address, 1))
      return nullptr;
  }
  return address;
}

std::optional<std::string> cubin_along(const PointerRoute& route, const ModuleWithKernel& module) try {
  const char* address = end_of_route(module.handle, route);
  Elf64_Ehdr header{};
  if (!copy_if_readable(&header, address, sizeof header) || header.e_machine != EM_CUDA ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || cubin_size(header) > max_code_bytes)
    return std::nullopt;
  std::string cubin(cubin_size(header), '\0');
  if (!copy_if_readable(cubin.data(), address, cubin.size()) ||
      Elf(cubin).contents(".text." + module.kernel).empty())
    return std::nullopt;
  return cubin;
} catch (const BadInput&) {
  return std::nullopt;  // It only starts like a cubin, as one that was freed may.
}

/// Lists the routes from a handle that end in readable memory, the shortest first.
std::vector<PointerRoute> routes_from(const void* handle) {
  std::vector<PointerRoute> routes{PointerRoute{}};
  for (std::size_t next = 0; next < routes.size() && routes[next].size() < longest_route; ++next) {
    for (std::size_t offset = 0; offset < largest_struct_bytes; offset += sizeof(void*)) {
      PointerRoute longer = routes[next];
      longer.push_back(offset);
      if (end_of_route(handle, longer) != nullptr) routes.push_back(std::move(longer));
    }
  }
  return routes;
}

}  // namespace

CubinFinder::CubinFinder(const std::vector<ModuleWithKernel>& samples)
    : routes_(routes_from(samples.front().handle)) {
  for (const ModuleWithKernel& sample : samples)
    std::erase_if(routes_, [&](const PointerRoute& route) { return !cubin_along(route, sample); });
}

std::optional<std::string> CubinFinder::cubin_of(const ModuleWithKernel& module) const {
  std::optional<std::string> found;
  for (const PointerRoute& route : routes_) {
    std::optional<std::string> cubin = cubin_along(route, module);
    if (cubin && found && cubin != found) return std::nullopt;
    if (cubin) found = std::move(cubin);
  }
  return found;
}

}  // namespace autotune
