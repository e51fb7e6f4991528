// What the Python package calls through ctypes, besides autotune_lookup. That needs no build for each version
// of Python. autotune_cuda/_library.py mirrors these types. No exception leaves these functions: each returns
// 0 or the exit status that the command would have, and autotune_python_error then has the message.
#include <autotune/lookup.h>

#include <span>
#include <string>

#include <autotune/lookup.hpp>

#include "capture/driver.hpp"
#include "capture/loaded_cubin.hpp"
#include "capture/recorded_launch.hpp"
#include "capture/run/winners.hpp"
#include "capture/same_code.hpp"
#include "profile/lookup/registry.hpp"
#include "support/folders.hpp"
#include "support/hash.hpp"

namespace autotune::python {
namespace {

thread_local std::string last_error;

template <class Step>
int status_of(Step step) try {
  step();
  return 0;
} catch (const std::exception& error) {
  last_error = error.what();
  return exit_status_of(error);
}

}  // namespace

struct Bytes {
  const char* data;
  std::size_t size;
};

struct Array {
  std::uint64_t address;
  const char* type;  // It is NumPy's name, such as "float32".
  bool is_in_code;   // The kernel's code holds the address, and no argument does.
};

extern "C" {

/// The text lasts until this thread's next call.
const char* autotune_python_error() { return last_error.c_str(); }

/// Does what autotune::find does, for a script in `folder`.
int autotune_python_find(const char* name, const char* profiles, const char* installed, const char* build,
                         const char* folder, const autotune_kernel** kernel) {
  return status_of([&] {
    *kernel = reinterpret_cast<const autotune_kernel*>(
        &detail::find_selector(name, profiles, installed, build, {.file = folder, .is_script = true}));
  });
}

/// Makes the next find read that profile folder, and all sources, again.
int autotune_python_forget(const char* profiles) {
  return status_of([&] {
    forget_profiles(profile_folder(profiles));
    forget_sources();
  });
}

/// It cannot fail, and returns the ordinal.
int autotune_python_current_device() { return detail::Driver::instance().current_device(); }

int autotune_python_has_context(bool* answer) {
  return status_of([&] {
    CUcontext context = nullptr;
    *answer = AUTOTUNE_TRY_DRIVER(cuCtxGetCurrent, &context) == CUDA_SUCCESS && context != nullptr;
  });
}

/// A capture copies through the legacy stream, which would break the graph of any blocking stream too.
int autotune_python_is_recording_graph(CUstream stream, bool* answer) {
  return status_of([&] { *answer = is_recording_graph(stream) || is_recording_graph(CU_STREAM_LEGACY); });
}

int autotune_python_is_same_code(Bytes first, Bytes second, bool* answer) {
  return status_of([&] { *answer = is_same_code({first.data, first.size}, {second.data, second.size}); });
}

/// The cubin lasts until this thread's next call.
int autotune_python_loaded_cubin(CUfunction function, Bytes* cubin) {
  return status_of([&] {
    thread_local std::string last_cubin;
    last_cubin = loaded_cubin(function);
    *cubin = {last_cubin.data(), last_cubin.size()};
  });
}

int autotune_python_loads_as_cubin(Bytes image, Bytes cubin, bool* answer) {
  return status_of([&] { *answer = loads_as_cubin({image.data, image.size}, {cubin.data, cubin.size}); });
}

/// Calls capture_recorded_launch.
int autotune_python_capture(void (*launch)(CUstream), CUstream callers_stream, const Bytes* code,
                            int code_count, const Array* arrays, int array_count, const char* folder) {
  return status_of([&] {
    LaunchToRecord request{.launch = launch, .callers_stream = callers_stream};
    for (const auto& [data, size] : std::span(code, code_count)) request.code.emplace_back(data, size);
    for (const auto& [address, name, is_in_code] : std::span(arrays, array_count)) {
      if (is_in_code) request.addresses_in_code.push_back(address);
      // An array of bytes is often plain memory, which the kernel gives a type of its own.
      const std::optional<DataType> type = parse_data_type(name);
      if (type && address != 0 && info(type->element).bytes > 1) request.array_types[address] = type->element;
    }
    capture_recorded_launch(request, folder);
  });
}

/// Says whether a launch near `shape` was tuned on the current GPU. If its winner is proved for `shape` too,
/// and needs no other code, that replaces `shape`.
int autotune_python_apply(const char* profiles, const char* symbol, Bytes code, Shape* shape,
                          bool* is_tuned) {
  return status_of([&] {
    const KernelWinners kernel = with_stored_winners(
        profile_folder(profiles), {symbol, current_gpu_model(), hash({code.data, code.size})});
    *is_tuned = nearest_tuned(kernel, *shape).has_value();
    const std::optional<Replacement> replacement = replacement_for(kernel, *shape);
    if (replacement && !kernel.winners[replacement->winner].bounds.are_set()) *shape = replacement->shape;
  });
}

}  // extern "C"
}  // namespace autotune::python
