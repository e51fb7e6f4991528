// The engine's interface to a GPU. Requests and answers are plain values, so they can cross processes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/counters.hpp"
#include "core/gpu.hpp"
#include "core/spec.hpp"
#include "core/test_data.hpp"
#include "core/trial.hpp"
#include "support/errors.hpp"

namespace autotune {

/// A kernel to load: an entry point in a cubin, a fatbin or PTX.
struct KernelImage {
  std::string cubin;
  std::string entry;
  std::map<std::string, std::string> symbols;  // from a buffer's name to its name in the cubin
};

/// One kernel parameter's bytes, and the offsets at which the Backend fills in the addresses of buffers.
struct PackedArgument {
  struct Reference {
    std::size_t at = 0;
    std::size_t buffer = 0;
    std::uint64_t offset = 0;
    Argument::Kind kind = Argument::Kind::pointer;  // It may also be a texture or a surface.

    bool operator==(const Reference&) const = default;
  };
  std::string bytes;
  std::vector<Reference> references;

  bool operator==(const PackedArgument&) const = default;
};

struct KernelCall {
  int kernel = 0;  // from Backend::load
  Dims grid;
  Dims block;
  std::int64_t shared_bytes = 0;
  int carveout = -1;
  bool cooperative = false;
  std::vector<PackedArgument> parameters;
  std::vector<std::int64_t> counts;  // the elements that it may touch, for each buffer
  Dims cluster{};                    // The launch asks for it, as `cudaLaunchKernelEx` can.

  bool operator==(const KernelCall&) const = default;
};

/// The data of one problem size, and the launch whose output is the reference.
struct Workload {
  std::vector<Buffer> buffers;
  std::uint64_t seed = 0;
  KernelCall baseline;
  // At an untuned size or on other data, the baseline may write nothing or miss `expect`.
  bool is_probe = false;
  TestData data;
  double timeout_seconds = 0;  // If it is not 0, a launch is given up sooner than usual.
  std::vector<TextureObject> textures{};
  bool is_captured = false;  // as in Spec

  bool operator==(const Workload&) const = default;
};

enum class Timer : std::uint8_t { graph, cupti };
enum class Cache : std::uint8_t { warm, cold };

constexpr std::string_view to_string(Timer timer) { return timer == Timer::graph ? "graph" : "cupti"; }
constexpr std::string_view to_string(Cache cache) { return cache == Cache::warm ? "warm" : "cold"; }

constexpr Cache opposite(Cache cache) { return cache == Cache::warm ? Cache::cold : Cache::warm; }

struct TimingMethod {
  Cache cache = Cache::warm;
  bool restore_each_launch = false;
};

/// Describes an opened GPU: its timer, its free memory, and any warnings.
struct GpuSession {
  Gpu gpu;
  Timer timer = Timer::graph;  // the one that could be started
  std::uint64_t free_bytes = 0;
  std::vector<std::string> warnings;
};

/// Launches, verifies and times kernels. It hides whether they run in this process, in a worker process that
/// may crash, or on a test's fake GPU. Call `open`, `load` the kernels, `prepare` a workload, and then
/// `screen` or `sample` calls. It holds one workload at a time, so the engine uses it through an Executor.
///
/// A kernel's failure comes back as an Outcome. Bad input and a failure of the GPU itself throw.
class Backend {
 public:
  using Sink = std::function<void(const Outcome&)>;

  virtual ~Backend() = default;

  /// Describes the GPU. A real one does so without starting a context. Throws Unavailable if there is none.
  virtual Gpu identify() { return open().gpu; }
  /// Starts a context. Throws Unavailable if that fails.
  virtual GpuSession open() = 0;
  /// Whether a context was started, and an error has since ended it.
  virtual bool has_lost_context() { return false; }

  /// Whether the context may stay once this is destroyed. It then holds none of this one's memory, keeps no
  /// other process off the GPU, and can serve another Backend.
  virtual bool can_leave_context() { return true; }

  virtual int load(const KernelImage& image) = 0;

  /// What the driver reports of a loaded kernel.
  virtual Resources resources(int kernel) = 0;

  /// cudaOccupancyMaxActiveBlocksPerMultiprocessor for each call's kernel, block, shared memory and carveout.
  virtual std::vector<int> blocks_per_sm(const std::vector<KernelCall>& calls) = 0;
  /// The block size from cudaOccupancyMaxPotentialBlockSize.
  virtual int suggested_block(const KernelCall& call) = 0;

  /// Fills the buffers and records the reference. Calls are checked against it until the next workload. The
  /// outcome's one sample is the baseline's rough time.
  virtual Outcome prepare(const Workload& workload) = 0;

  /// Returns `wrong` if the baseline's time changes when it runs repeatedly on its own output.
  virtual Outcome check_drift() = 0;
  /// The GB/s of a device-to-device copy, or 0 if the workload is too small to show it.
  virtual double copy_bandwidth() = 0;
  /// Whether another process is running kernels on the GPU.
  virtual bool is_contended() = 0;

  /// Verifies each call in order and, given a method, times it briefly.
  virtual void screen(const std::vector<KernelCall>& calls, const std::optional<TimingMethod>& method,
                      const Sink& sink) = 0;
  /// Verifies each call, then takes `rounds` samples of each, interleaved.
  virtual std::vector<Outcome> sample(const std::vector<KernelCall>& calls, const TimingMethod& method,
                                      int rounds) = 0;

  /// Reads the hardware counters of a verified call, with the data and the cache state that `method` would
  /// time it with. Throws Unavailable if they cannot be read. The Backend stays usable.
  virtual Counters count(const KernelCall& /*call*/, const TimingMethod& /*method*/) {
    throw Unavailable("they are not available in this way of tuning");
  }
};

}  // namespace autotune
