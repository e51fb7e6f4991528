// A program that knows nothing of autotune, for `autotune run` to look at. Each argument names a scene to
// play.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "gpu/program/kernels.cuh"

void launch_foreign_kernel();

namespace {

constexpr int n = 1 << 24;

void must(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(9);
}

unsigned* numbers(int count = n) {
  std::vector<unsigned> host(count);
  std::iota(host.begin(), host.end(), 1);
  unsigned* data = nullptr;
  must(cudaMalloc(&data, count * sizeof(unsigned)));
  must(cudaMemcpy(data, host.data(), count * sizeof(unsigned), cudaMemcpyDefault));
  return data;
}

void print_digest(const unsigned* data, int count = n) {
  std::vector<unsigned> host(count);
  must(cudaMemcpy(host.data(), data, count * sizeof(unsigned), cudaMemcpyDefault));
  unsigned long long digest = 0;
  for (const unsigned value : host) digest = digest * 1000003 + value;
  std::printf("%llx\n", digest);
}

long peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;  // NOLINT(*-union-access)
}

/// Launches three times on fresh numbers, and prints what became of them.
template <class Launch>
std::function<void()> thrice(Launch launch) {
  return [launch] {
    unsigned* data = numbers();
    for (int i = 0; i < 3; ++i) launch(data);
    print_digest(data);
  };
}

template <class Function>
Function* from_driver(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
}

void every_way() {
  unsigned* data = numbers();
  int count = n;
  in_place<<<n / 128, 128>>>(count, data);
  std::thread([&] { in_place<<<n / 128, 128>>>(count, data); }).join();

  cudaLaunchConfig_t config{};
  config.gridDim = n / 128;
  config.blockDim = 128;
  must(cudaLaunchKernelEx(&config, in_place, count, data));

  cudaFunction_t function = nullptr;
  must(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(in_place)));
  std::vector<void*> arguments{&count, static_cast<void*>(&data)};
  from_driver<decltype(cuLaunchKernel)>("cuLaunchKernel")(function, n / 128, 1, 1, 128, 1, 1, 0, nullptr,
                                                          arguments.data(), nullptr);
  print_digest(data);
}

void graph() {
  unsigned* data = numbers();
  cudaStream_t stream = nullptr;
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t executable = nullptr;
  must(cudaStreamCreate(&stream));
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  strided<<<64, 64, 0, stream>>>(n, data);
  must(cudaStreamEndCapture(stream, &captured));
  must(cudaGraphInstantiate(&executable, captured));
  for (int i = 0; i < 5; ++i) must(cudaGraphLaunch(executable, stream));
  print_digest(data);
}

/// The child ends as Python's workers do, with no exit handlers.
void child() {
  const pid_t pid = fork();
  if (pid != 0) return (void)waitpid(pid, nullptr, 0);
  in_place<<<n / 128, 128>>>(n, numbers());
  must(cudaDeviceSynchronize());
  _exit(0);
}

void mistakes() {
  unsigned* data = numbers();
  strided<<<1, 100>>>(1 << 16, data);
  int sms = 0;
  int blocks = 0;
  must(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  must(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, spin, 256, 0));
  spin<<<blocks * sms + 1, 256>>>(50);
  hard_coded<<<1, 2048>>>(n, data);
  launch_foreign_kernel();
  (void)cudaGetLastError();
  std::vector<unsigned> host(1000);
  in_place<<<4, 256>>>(0, host.data());
  print_digest(data);
}

/// Memory of every kind that a replay has to put back.
void all_memory() {
  constexpr int count = 1 << 20;
  unsigned* managed = nullptr;
  unsigned* pooled = nullptr;
  unsigned* also_managed = nullptr;
  unsigned** table = nullptr;
  must(cudaMallocManaged(&also_managed, count * sizeof(unsigned)));
  std::iota(also_managed, also_managed + count, 7);
  must(cudaMemcpyToSymbol(far_away, static_cast<void*>(&also_managed), sizeof also_managed));
  must(cudaMallocManaged(&managed, count * sizeof(unsigned)));
  std::iota(managed, managed + count, 0);
  must(cudaMallocAsync(&pooled, count * sizeof(unsigned) + 3, nullptr));
  must(cudaMemset(pooled, 1, count * sizeof(unsigned)));
  must(cudaMalloc(&table, sizeof managed));
  must(
      cudaMemcpy(static_cast<void*>(table), static_cast<void*>(&managed), sizeof managed, cudaMemcpyDefault));
  for (int i = 0; i < 3; ++i) indirect<<<count / 32, 32>>>(count, table, pooled);
  print_digest(managed, count);
  print_digest(pooled, count);
  print_digest(also_managed, count);
}

void late_mode() {
  unsigned* data = numbers();
  for (int i = 0; i < 20; ++i) has_mode<<<n / 32, 32>>>(data, i >= 12);
  print_digest(data);
}

void float_sum() {
  float* total = nullptr;
  must(cudaMalloc(&total, n / 65536 * sizeof(float)));
  must(cudaMemset(total, 0, n / 65536 * sizeof(float)));
  add_up<<<n / 32, 32>>>(n, numbers(), total);
  must(cudaDeviceSynchronize());
}

template <bool ReadsVariable>
void forces() {
  constexpr int count = 16384;
  std::vector<float> host(4 * count);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = static_cast<float>(i % 101) / 7;
  auto* places = reinterpret_cast<float*>(numbers(4 * count));
  unsigned* result = numbers(3 * count);
  must(cudaMemcpy(places, host.data(), host.size() * sizeof(float), cudaMemcpyDefault));
  for (int step = 1; step <= 10; ++step) {
    const auto value = static_cast<float>(step);
    must(cudaMemcpyToSymbol(softening, &value, sizeof value));
    attract<ReadsVariable><<<count / 256, 256>>>(count, places, reinterpret_cast<float*>(result));
  }
  print_digest(result, 3 * count);
}

/// Launches of the kernel that `narrow` launches: through Ex, with threads that no wider block divides, and
/// far smaller.
void other_launches() {
  unsigned* data = numbers();
  const cudaLaunchConfig_t config{n / 32, 32, 0, nullptr, nullptr, 0};
  must(cudaLaunchKernelEx(&config, in_place, n, data));
  in_place<<<n / 32 - 1, 32>>>(n, data);
  in_place<<<64, 32>>>(n, data);
  print_digest(data);
}

/// Prints the microseconds that the host spends on a launch of that kernel, when the GPU keeps up.
void launch_cost() {
  unsigned* data = numbers();
  double least_us = 1e9;
  for (int round = 0; round < 20; ++round) {
    constexpr int launches = 100;
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i) in_place<<<n / 32, 32>>>(0, data);
    least_us =
        std::min(least_us,
                 std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
                     launches);
    must(cudaDeviceSynchronize());
  }
  std::printf("%f\n", least_us);
}

void pictures() {
  constexpr int side = 4096;
  constexpr std::size_t row_bytes = side * sizeof(unsigned);
  unsigned* data = numbers();
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned>();
  const auto make_picture = [&] {
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeArray;
    must(cudaMallocArray(&resource.res.array.array, &format, side, side, cudaArraySurfaceLoadStore));
    must(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, data, row_bytes, row_bytes, side,
                             cudaMemcpyDefault));
    return resource;
  };
  const cudaResourceDesc from = make_picture();
  const cudaResourceDesc to = make_picture();
  const cudaTextureDesc sampler{};
  cudaTextureObject_t texture = 0;
  cudaSurfaceObject_t surface = 0;
  must(cudaCreateTextureObject(&texture, &from, &sampler, nullptr));
  must(cudaCreateSurfaceObject(&surface, &to));
  shade<<<dim3(side / 4, side / 2), dim3(4, 2)>>>(texture, surface, side);
  must(cudaMemcpy2DFromArray(data, row_bytes, to.res.array.array, 0, 0, row_bytes, side, cudaMemcpyDefault));
  print_digest(data);
}

void in_clusters(unsigned* data) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{n / 32, 32, 0, nullptr, &attribute, 1};
  (void)cudaLaunchKernelEx(&config, in_place, n, data);  // It fails before Hopper.
}

/// Prints the seconds that a launch on 1 GiB takes, and the peak memory in KiB that it adds.
void gibibyte() {
  constexpr int count = 1 << 28;
  unsigned* data = nullptr;
  must(cudaMalloc(&data, count * sizeof(unsigned)));
  number<<<count / 256, 256>>>(data);
  must(cudaDeviceSynchronize());
  const long before = peak_kib();
  const auto start = std::chrono::steady_clock::now();
  in_place<<<count / 256, 256>>>(count, data);
  must(cudaDeviceSynchronize());
  std::printf("%f %ld\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
              peak_kib() - before);
}

void four_threads() {
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int i = 0; i < 5000; ++i) spin<<<1, 32, 0, cudaStreamPerThread>>>(10);
      must(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void busy_thread() {
  unsigned* other = numbers(1024);
  std::atomic<bool> is_done = false;
  unsigned launches = 0;
  std::thread thread([&] {
    for (; !is_done; ++launches) {
      count_up<<<1, 1, 0, cudaStreamPerThread>>>(other);
      must(cudaStreamSynchronize(cudaStreamPerThread));
    }
  });
  thrice([](unsigned* data) { in_place<<<n / 32, 32>>>(n, data); })();
  is_done = true;
  thread.join();
  unsigned counted = 0;
  must(cudaMemcpy(&counted, other, sizeof counted, cudaMemcpyDefault));
  std::printf("%s\n", counted == launches + 1 ? "no launch was lost" : "launches were lost");
}

void unrepeatable() {
  unsigned* data = numbers();
  unsigned* pinned = nullptr;
  must(cudaMallocHost(&pinned, sizeof(unsigned)));
  *pinned = 0;
  count_up<<<1, 1>>>(pinned);
  talkative<<<1, 1>>>(data);
  std::vector<void*> arguments{static_cast<void*>(&data)};
  must(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(together), 8, 32, arguments.data()));
  must(cudaDeviceSynchronize());
  std::printf("%u\n", *pinned);
  print_digest(data);
  take_tickets<<<n / 256, 256>>>(data);
  must(cudaDeviceSynchronize());
}

/// A kernel waits for one in another stream, which is launched later.
void handshake() {
  unsigned* flag = numbers(3);
  cudaStream_t other = nullptr;
  cudaFuncAttributes loaded{};
  must(cudaFuncGetAttributes(&loaded, count_up));  // loading it later would wait for the first
  must(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  await_flag<<<1, 1>>>(flag);
  for (int i = 0; i < 300; ++i) count_up<<<1, 1, 0, other>>>(flag + 2);
  count_up<<<1, 1, 0, other>>>(flag);
  unsigned seen = 0;
  must(cudaMemcpy(&seen, flag + 1, sizeof seen, cudaMemcpyDefault));
  std::printf("%s\n", seen == 2 ? "they met" : "it waited in vain");
}

/// A kernel on every SM waits for the launch of `narrow` in another stream, and leaves room for just two
/// warps. If it is launched second, it overtakes that launch, which is queued behind a slow one.
void crowded_handshake(bool waiter_is_first) {
  unsigned* data = numbers();
  unsigned* has_met = numbers(1);  // Any thread that gives up clears it.
  cudaDeviceProp gpu{};
  must(cudaGetDeviceProperties(&gpu, 0));
  // Kernels share an SM only if they suit one carveout. This loads them too, which later would wait for the
  // GPU.
  const auto prepare = [](auto* kernel) {
    must(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                              cudaSharedmemCarveoutMaxShared));
  };
  prepare(await_change);
  prepare(in_place);
  prepare(spin);
  cudaStream_t other = nullptr;
  must(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  must(cudaDeviceSynchronize());
  const auto launch_waiter = [&] {
    await_change<<<2 * gpu.multiProcessorCount, gpu.maxThreadsPerMultiProcessor / 2 - 32>>>(data, has_met);
  };
  if (waiter_is_first) launch_waiter();
  spin<<<1, 1, 0, other>>>(100'000);
  in_place<<<n / 32, 32, 0, other>>>(n, data);
  if (!waiter_is_first) launch_waiter();
  unsigned value = 0;
  must(cudaMemcpy(&value, has_met, sizeof value, cudaMemcpyDefault));
  must(cudaDeviceSynchronize());
  std::printf("%s\n", value == 1 ? "they met" : "it waited in vain");
}

/// Each of three streams has a kernel that loops but never waits, and then the launch of `narrow`.
void pipeline() {
  const std::array buffers{numbers(), numbers(), numbers()};
  must(cudaDeviceSynchronize());
  for (unsigned* data : buffers) {
    cudaStream_t stream = nullptr;
    must(cudaStreamCreate(&stream));
    strided<<<256, 128, 0, stream>>>(n, data);
    in_place<<<n / 32, 32, 0, stream>>>(n, data);
  }
  for (const unsigned* data : buffers) print_digest(data);
}

/// Prints the seconds that `launches` take, and the peak memory in KiB after a tenth of them and after all.
void many(int launches, int microseconds, int blocks) {
  spin<<<1, 32>>>(1);
  must(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  long early = 0;
  for (int i = 1; i < launches; ++i) {
    const int grid = blocks != 0 ? blocks : 1 + i % 1000;
    spin<<<grid, 128>>>(microseconds);
    if (i == launches / 10) early = peak_kib();
  }
  must(cudaDeviceSynchronize());
  std::printf("%f %ld %ld\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
              early, peak_kib());
}

/// About 100 us a launch on an H100, in many short blocks, with a wait after each or only at the end.
void stream_memory(bool waits) {
  constexpr int count = 30'000'000;
  unsigned* data = numbers(count);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 5000; ++i) {
    in_place<<<(count + 255) / 256, 256>>>(count, data);
    if (waits) must(cudaDeviceSynchronize());
  }
  must(cudaDeviceSynchronize());
  std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

/// Takes CUPTI before CUDA starts, as a profiler that is linked in does.
void take_cupti() {
  const char* library = std::getenv("CUPTI_LIBRARY");
  void* subscriber = nullptr;
  using Callback = void(void*, int, unsigned, const void*);
  const auto subscribe = reinterpret_cast<int (*)(void**, Callback*, void*)>(
      dlsym(dlopen(library, RTLD_LAZY), "cuptiSubscribe"));
  std::printf("subscribed: %d\n", subscribe(&subscriber, [](void*, int, unsigned, const void*) {}, nullptr));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> scenes{
      {"narrow", thrice([](unsigned* data) { in_place<<<n / 32, 32>>>(n, data); })},
      {"one_block", thrice([](unsigned* data) { strided<<<1, 256>>>(n / 16, data); })},
      {"rows", thrice([](unsigned* data) { by_row<<<64, 32>>>(n / 64, data); })},
      {"image", thrice([](unsigned* data) { image<<<dim3(4096, 128), dim3(1, 32)>>>(4096, 4096, data); })},
      {"hard_coded", thrice([](unsigned* data) { hard_coded<<<n / 256, 256>>>(n, data); })},
      {"sparse", thrice([](unsigned* data) { in_place<<<n / 32, 32>>>(5, data); })},
      {"trap", thrice([](unsigned* data) { traps_at<<<n / 32, 32>>>(n, data, 128); })},
      {"hang", thrice([](unsigned* data) { stalls_at<<<n / 32, 32>>>(n, data, 128); })},
      {"every_way", every_way},
      {"graph", graph},
      {"late_mode", late_mode},
      {"float_sum", float_sum},
      {"pictures", pictures},
      {"forces", forces<false>},
      {"forces_with_variable", forces<true>},
      {"other_launches", other_launches},
      {"launch_cost", launch_cost},
      {"clusters", thrice(in_clusters)},
      {"gibibyte", gibibyte},
      {"child", child},
      {"mistakes", mistakes},
      {"all_memory", all_memory},
      {"busy_thread", busy_thread},
      {"unrepeatable", unrepeatable},
      {"handshake", handshake},
      {"waiter_first", [] { crowded_handshake(true); }},
      {"waiter_second", [] { crowded_handshake(false); }},
      {"pipeline", pipeline},
      {"four_threads", four_threads},
      {"million", [] { many(1'000'000, 0, 0); }},
      {"spinning", [] { many(5000, 100, 132); }},
      {"streaming", [] { stream_memory(false); }},
      {"waiting", [] { stream_memory(true); }},
      {"take_cupti", take_cupti},
  };
  for (int i = 1; i < argc; ++i) scenes.at(argv[i])();
}
