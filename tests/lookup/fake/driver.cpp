// A libcuda.so.1 that only describes GPUs. FAKE_GPUS has "CAPABILITY SMS NAME" for each, ended by '|', and
// FAKE_DEVICE is the current one.
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Gpu {
  int compute_capability = 0;
  int sm_count = 0;
  std::string name;
};

std::vector<Gpu> gpus() {
  const char* text = std::getenv("FAKE_GPUS");
  std::istringstream stream(text != nullptr ? text : "");
  std::vector<Gpu> all;
  for (Gpu gpu; std::getline(stream >> gpu.compute_capability >> gpu.sm_count >> std::ws, gpu.name, '|');)
    all.push_back(gpu);
  return all;
}

constexpr int no_device = 100;  // values of CUresult
constexpr int no_context = 201;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

int cuInit(unsigned /*flags*/) { return gpus().empty() ? no_device : 0; }

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(gpus().size());
  return 0;
}

int cuDeviceGetName(char* name, int length, int device) {
  (void)std::snprintf(name, length, "%s", gpus().at(device).name.c_str());
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const Gpu gpu = gpus().at(device);
  switch (attribute) {
    case 16: *value = gpu.sm_count; return 0;
    case 75: *value = gpu.compute_capability / 10; return 0;
    case 76: *value = gpu.compute_capability % 10; return 0;
    default: return 1;
  }
}

int cuCtxGetDevice(int* device) {
  const char* current = std::getenv("FAKE_DEVICE");
  if (current == nullptr) return no_context;
  *device = *current - '0';
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
