// The table of GPUs, held against the toolkit.
#include "core/architectures.hpp"

#include <cuda_occupancy.h>

#include "compile/toolkit.hpp"
#include "core/occupancy.hpp"
#include "helpers/matchers.hpp"
#include "helpers/program.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

class Architectures : public Scratch {
 protected:
  /// Throws if the table lacks one.
  [[nodiscard]] std::vector<Gpu> targets() const {
    std::vector<Gpu> gpus;
    for (const std::string& line : split(trim(run_command({nvcc_, "--list-gpu-arch"}).out), '\n')) {
      gpus.push_back(describe_gpu("sm" + line.substr(line.find('_'))));
    }
    return gpus;
  }

  /// Whether ptxas believes in `__launch_bounds__(threads, blocks)`.
  bool ptxas_fits(const Gpu& gpu, int threads, int blocks) {
    const fs::path file =
        write("k.ptx", fmt::format(".version 8.0\n.target sm_50\n.address_size 64\n"
                                   ".visible .entry k() .maxntid {} .minnctapersm {} {{ ret; }}",
                                   threads, blocks));
    const Ran ptxas = run_command(
        {fs::path(nvcc_).replace_filename("ptxas"), "-arch", gpu.architecture(), file}, {folder()});
    EXPECT_EQ(ptxas.status, 0) << ptxas;
    return (ptxas.out + ptxas.err).find("out of range") == std::string::npos;
  }

 private:
  std::string nvcc_ = Toolkit::find().nvcc;
};

TEST_F(Architectures, EveryTargetOfTheToolkitHasAnOccupancy) {
  const std::vector<Gpu> gpus = targets();
  EXPECT_GE(gpus.size(), 10U);
  for (const Gpu& gpu : gpus) {
    EXPECT_EQ(occupancy_of(gpu, {32}, {256}, 0).fraction, 1) << gpu.architecture();
    EXPECT_GT(occupancy_of(gpu, {32}, {256}, gpu.max_shared_bytes_per_block()).blocks_per_sm, 0)
        << gpu.architecture();
  }
}

TEST_F(Architectures, ThreadsPerSmAreWhatPtxasAllows) {
  for (const Gpu& gpu : targets()) {
    const int blocks = gpu.max_threads_per_sm / 256;
    EXPECT_TRUE(ptxas_fits(gpu, 256, blocks)) << gpu.architecture();
    EXPECT_FALSE(ptxas_fits(gpu, 256, blocks + 1)) << gpu.architecture();
  }
}

TEST_F(Architectures, SharedMemoryPerSmIsTheLargestCarveout) {
  for (const Gpu& gpu : targets()) {
    if (gpu.model.compute_capability < 70) continue;
    cudaOccDeviceProp properties;
    properties.computeMajor = gpu.model.compute_capability / 10;
    properties.computeMinor = gpu.model.compute_capability % 10;
    auto bytes = static_cast<std::size_t>(gpu.shared_bytes_per_sm);
    EXPECT_EQ(cudaOccAlignUpShmemSizeVoltaPlus(&bytes, &properties), CUDA_OCC_SUCCESS) << gpu.architecture();
    EXPECT_EQ(bytes, gpu.shared_bytes_per_sm) << gpu.architecture();
    ++bytes;
    EXPECT_NE(cudaOccAlignUpShmemSizeVoltaPlus(&bytes, &properties), CUDA_OCC_SUCCESS) << gpu.architecture();
  }
}

TEST(DescribedGpus, AreNamedInAnyOfFourWays) {
  EXPECT_EQ(describe_gpu(" H100 ").model, describe_gpu("NVIDIA H100 80GB HBM3").model);
  EXPECT_EQ(describe_gpu("8.6").model, describe_gpu("sm_86").model);
  EXPECT_EQ(describe_gpu("sm_90").model.name, "sm_90") << "an architecture must not match a model exactly";
  EXPECT_THAT([] { return describe_gpu("rtx4091"); }, fails_with<BadInput>("did you mean 'rtx4090'"));
}

}  // namespace
}  // namespace autotune::test
