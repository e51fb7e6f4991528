#include "inject/calls.hpp"

#include <sys/uio.h>
#include <unistd.h>

namespace autotune::inject {
namespace {

bool is_readable(std::uint64_t address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};  // NOLINT(performance-no-int-to-ptr)
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

bool is_known_to_cuda(std::uint64_t address) {
  unsigned memory_type = 0;
  return AUTOTUNE_TRY_DRIVER(cuPointerGetAttribute, &memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                             address) == CUDA_SUCCESS;
}

}  // namespace

std::vector<Role> roles_in(CUpti_CallbackDomain domain) {
  constexpr CUpti_CallbackId more_than_there_are = 2048;
  const auto get_name = AUTOTUNE_IMPORT(cupti(), cuptiGetCallbackName);
  std::vector<Role> roles(more_than_there_are);
  for (CUpti_CallbackId id = 1; id < roles.size(); ++id) {
    const char* name = nullptr;
    if (get_name(domain, id, &name) == CUPTI_SUCCESS && name != nullptr) roles[id] = role_of(name);
  }
  return roles;
}

std::vector<std::size_t> host_pointers(const std::vector<std::string_view>& arguments) {
  // The end of a range is just past its allocation.
  return arguments_holding(arguments, [](std::uint64_t address) {
    return !is_known_to_cuda(address) && !is_known_to_cuda(address - 1) && is_readable(address);
  });
}

}  // namespace autotune::inject
