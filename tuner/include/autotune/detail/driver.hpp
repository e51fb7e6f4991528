// The GPUs that this process sees. The driver is opened at run time, so a host without one still works.
#pragma once

#include <dlfcn.h>

#include <array>
#include <string>
#include <vector>

namespace autotune::detail {

struct GpuModel {
  std::string name;
  int compute_capability = 0;
  int sm_count = 1;

  friend bool operator==(const GpuModel& a, const GpuModel& b) {
    return a.name == b.name && a.compute_capability == b.compute_capability && a.sm_count == b.sm_count;
  }
};

class Driver {
 public:
  static const Driver& instance() {
    static const Driver& driver = *new Driver;  // never destroyed: static destructors may still look up
    return driver;
  }

  /// The GPUs by device ordinal. The list is empty if there is no driver or no GPU.
  [[nodiscard]] const std::vector<GpuModel>& gpus() const { return gpus_; }

  /// What cudaGetDevice answers: the current context's device, or 0.
  [[nodiscard]] int current_device() const {
    int device = 0;
    return context_device_ != nullptr && context_device_(&device) == 0 ? device : 0;
  }

 private:
  Driver() {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) return;
    const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(library, "cuInit"));
    const auto get_count = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDeviceGetCount"));
    const auto get_name = reinterpret_cast<int (*)(char*, int, int)>(dlsym(library, "cuDeviceGetName"));
    const auto get_attribute =
        reinterpret_cast<int (*)(int*, int, int)>(dlsym(library, "cuDeviceGetAttribute"));
    if (init == nullptr || get_count == nullptr || get_name == nullptr || get_attribute == nullptr) return;
    int count = 0;
    if (init(0) != 0 || get_count(&count) != 0) return;

    constexpr int sm_count = 16;  // values of CUdevice_attribute
    constexpr int major = 75;
    constexpr int minor = 76;
    for (int device = 0; device < count; ++device) {
      const auto attribute = [&](int which) {
        int value = 0;
        get_attribute(&value, which, device);
        return value;
      };
      std::array<char, 256> name{};
      get_name(name.data(), static_cast<int>(name.size()) - 1, device);
      gpus_.push_back({name.data(), attribute(major) * 10 + attribute(minor), attribute(sm_count)});
    }
    context_device_ = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuCtxGetDevice"));
  }

  std::vector<GpuModel> gpus_;
  int (*context_device_)(int*) = nullptr;
};

}  // namespace autotune::detail
