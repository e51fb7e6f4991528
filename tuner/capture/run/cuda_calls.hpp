// Reads the CUDA calls that CUPTI reports. Nothing here calls CUDA, so it is tested with no GPU.
#pragma once

#include <cuda.h>
#include <cupti.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "capture/run/observed.hpp"

namespace autotune::inject {

/// What a call means to `autotune run`.
enum class Role : std::uint8_t {
  none,
  launch,
  launch_ex,
  launch_cooperative,
  launch_graph,
  begin_capture,
  end_capture,
  load_library,
  load_module,
  load_library_file,
  load_module_file,
  get_library_module,
  get_kernel_function,
  make_context,
  change_function,
  wait,
  runtime_launch,
  runtime_launch_ex,
};

/// A call is known by its name, which covers its per-thread-stream and later versions too.
Role role_of(std::string_view name);

struct LaunchCall {
  CUfunction handle = nullptr;  // or a CUkernel
  std::string_view symbol;
  Shape shape;
  void** parameters = nullptr;
  void** extra = nullptr;
  bool is_cooperative = false;
  Dims cluster{};
  int carveout = -1;
  bool has_other_attributes = false;  // It has some launch attribute besides a priority or a carveout.
  CUstream stream = nullptr;
};

/// Of a call to the runtime, this reads only the symbol and the shape. Of a graph's launch, it reads only the
/// stream.
LaunchCall launch_of(Role role, const CUpti_CallbackData& data);

/// Overwrites the function, the grid and the block of a launch that is about to start. CUPTI does not promise
/// that the driver sees the change. `config` is storage that must outlive the call.
void overwrite_launch(Role role, const void* parameters, CUfunction function, const Shape& shape,
                      CUlaunchConfig& config);

/// A call that gives the program a library, a module or a function. Just one member says where that comes
/// from.
struct LoadCall {
  const void* const* handle = nullptr;  // The call stores the new handle here.
  const void* image = nullptr;
  const char* file = nullptr;
  const void* library = nullptr;
  const void* kernel = nullptr;
};

/// It is empty for any other call.
std::optional<LoadCall> load_of(Role role, const void* parameters);

struct ArgumentPlace {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// The bytes of each argument, whether the launch passes a pointer to each or packs all into one buffer.
std::vector<std::string_view> argument_bytes(const LaunchCall& call,
                                             const std::vector<ArgumentPlace>& places);

/// The arguments, counted from 1, that are a word which is too large for a size and that `is_wanted` accepts.
std::vector<std::size_t> arguments_holding(const std::vector<std::string_view>& arguments,
                                           const std::function<bool(std::uint64_t)>& is_wanted);

/// Whether the arguments of a kernel's `number`th launch are inspected. After the first few, that gets ever
/// rarer.
bool is_inspected(std::uint64_t number);

}  // namespace autotune::inject
