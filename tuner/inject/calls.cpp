#include "inject/calls.hpp"

#include <execinfo.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <future>
#include <span>
#include <thread>

#include "inject/recorder.hpp"

namespace autotune::inject {
namespace {

/// Its functions are looked up by the thread that makes it: a launch from a library's constructor holds the
/// lock that dlsym needs.
struct Loader {
  decltype(&cuCtxSetCurrent) set_context = AUTOTUNE_IMPORT(driver(), cuCtxSetCurrent);
  decltype(&cuKernelGetFunction) from_kernel = AUTOTUNE_IMPORT(driver(), cuKernelGetFunction);
  decltype(&cuFuncLoad) load_code = AUTOTUNE_IMPORT(driver(), cuFuncLoad);

  [[nodiscard]] CUfunction load(CUfunction handle) const {
    CUfunction function = nullptr;
    if (from_kernel(&function, reinterpret_cast<CUkernel>(handle)) != CUDA_SUCCESS) function = handle;
    return function != nullptr && load_code(function) == CUDA_SUCCESS ? function : nullptr;
  }
};

bool is_readable(std::uint64_t address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};  // NOLINT(performance-no-int-to-ptr)
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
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

CUfunction function_of(const LaunchCall& call) { return Loader().load(call.handle); }

void load_aside(const LaunchCall& call, Seconds patience) {
  CUcontext context = nullptr;
  AUTOTUNE_CALL_DRIVER(cuCtxGetCurrent, &context);
  std::packaged_task<void()> task([loader = Loader(), context, handle = call.handle] {
    const OwnCalls own;
    if (loader.set_context(context) == CUDA_SUCCESS) (void)loader.load(handle);
  });
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  (void)done.wait_for(patience);
}

std::vector<std::string_view> arguments_of(const LaunchCall& call, CUfunction function) {
  const auto describe = AUTOTUNE_IMPORT(driver(), cuFuncGetParamInfo);
  std::vector<ArgumentPlace> places;
  for (ArgumentPlace place; describe(function, places.size(), &place.offset, &place.bytes) == CUDA_SUCCESS;)
    places.push_back(place);
  return argument_bytes(call, places);
}

std::string_view calling_library() {
  std::array<void*, 32> frames{};
  for (const void* frame :
       std::span(frames).first(static_cast<std::size_t>(backtrace(frames.data(), frames.size())))) {
    Dl_info where{};
    if (dladdr(frame, &where) == 0 || where.dli_fname == nullptr) continue;
    if (const std::string_view library = nvidia_library_at(where.dli_fname); !library.empty()) return library;
  }
  return {};
}

PointerFacts facts_of(std::uint64_t address) {
  PointerFacts facts;
  std::array which{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, 4> answers{&facts.memory_type, &facts.is_managed, &facts.device, &facts.here};
  (void)AUTOTUNE_TRY_DRIVER(cuPointerGetAttributes, which.size(), which.data(), answers.data(), address);
  return facts;
}

std::vector<std::size_t> host_pointers(const std::vector<std::string_view>& arguments, bool into_structs) {
  return arguments_holding(arguments, into_structs, [](std::uint64_t address) {
    // The end of a range is just past its allocation.
    return facts_of(address).memory_type == 0 && facts_of(address - 1).memory_type == 0 &&
           is_readable(address);
  });
}

}  // namespace autotune::inject
