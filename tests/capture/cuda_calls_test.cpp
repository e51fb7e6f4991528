#include "capture/run/cuda_calls.hpp"

#include <gmock/gmock.h>

#include <array>

namespace autotune::inject {
namespace {

using testing::ElementsAre;

template <class T>
std::string_view bytes_in(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

LaunchCall read_call(Role role, const void* parameters, const char* symbol = "k") {
  CUpti_CallbackData data{};
  data.functionParams = parameters;
  data.symbolName = symbol;
  return launch_of(role, data);
}

TEST(CudaCalls, EveryVersionOfACallHasItsRole) {
  EXPECT_EQ(role_of("cuLaunchKernel_ptsz"), Role::launch);
  EXPECT_EQ(role_of("cuLaunchKernelEx"), Role::launch_ex);
  EXPECT_EQ(role_of("cuMemcpyDtoH_v2_ptds"), Role::wait);
  EXPECT_EQ(role_of("__cudaLaunchKernel_v13000"), Role::runtime_launch);
  EXPECT_EQ(role_of("cuMemcpyDtoHAsync_v2"), Role::none);
}

TEST(CudaCalls, EveryKindOfLaunchHasItsStream) {
  const cuGraphLaunch_params graph{nullptr, CU_STREAM_LEGACY};
  EXPECT_EQ(read_call(Role::launch_graph, &graph).stream, CU_STREAM_LEGACY);
  const cuLaunchCooperativeKernel_params cooperative{.hStream = CU_STREAM_LEGACY};
  EXPECT_EQ(read_call(Role::launch_cooperative, &cooperative).stream, CU_STREAM_LEGACY);
  const cuLaunchKernel_params in_default_stream{};
  CUpti_CallbackData data{.functionName = "cuLaunchKernel", .functionParams = &in_default_stream};
  EXPECT_EQ(launch_of(Role::launch, data).stream, nullptr);
  data.functionName = "cuLaunchKernel_ptsz";
  EXPECT_EQ(launch_of(Role::launch, data).stream, CU_STREAM_PER_THREAD);
}

TEST(CudaCalls, ALaunchIsReadWithItsAttributes) {
  std::array<CUlaunchAttribute, 2> attributes{};
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  attributes[0].value.cooperative = 1;
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  CUlaunchConfig config{7, 6, 5, 4, 3, 2, 1024, nullptr, attributes.data(), 1};
  const cuLaunchKernelEx_params parameters{&config, nullptr, nullptr, nullptr};
  const LaunchCall call = read_call(Role::launch_ex, &parameters);
  EXPECT_EQ(call.shape, (Shape{{7, 6, 5}, {4, 3, 2}, 1024}));
  EXPECT_TRUE(call.is_cooperative);
  EXPECT_EQ(call.cluster, Dims{});
  attributes[1].value.clusterDim = {2, 1, 1};
  config.numAttrs = 2;
  EXPECT_EQ(read_call(Role::launch_ex, &parameters).cluster, Dims{2});
}

TEST(CudaCalls, AProgramsBrokenLaunchIsReadWithoutACrash) {
  const cuLaunchKernelEx_params no_config{};
  const LaunchCall call = read_call(Role::launch_ex, &no_config, nullptr);
  EXPECT_EQ(call.shape, Shape{});
  EXPECT_EQ(call.symbol, "(a kernel that did not load)");
  EXPECT_THAT(argument_bytes(call, {{8, 4}}), ElementsAre(""));
}

TEST(CudaCalls, PackedAndSeparateArgumentsGiveTheSameBytes) {
  struct {
    int n = 7;
    double scale = 0.5;
  } packed;
  std::size_t size = sizeof packed;
  std::array<void*, 2> separate{&packed.n, &packed.scale};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's markers are small numbers
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                             nullptr};
  for (const LaunchCall& call :
       {LaunchCall{.parameters = separate.data()}, LaunchCall{.extra = extra.data()}})
    EXPECT_THAT(argument_bytes(call, {{0, 4}, {8, 8}}),
                ElementsAre(bytes_in(packed.n), bytes_in(packed.scale)));
}

TEST(CudaCalls, SizesAreNotTakenForAddressesAndStructsAreNotLookedInto) {
  const std::uint64_t size = 1 << 30;
  const std::uint64_t address = 0x7f0000000000;
  const std::uint64_t other_address = address + 8;
  const std::array<std::uint64_t, 3> view{size, address, address};
  const std::vector arguments{bytes_in(size), bytes_in(address), bytes_in(other_address), bytes_in(view)};
  const auto is_wanted = [&](std::uint64_t word) { return word != other_address; };
  EXPECT_THAT(arguments_holding(arguments, is_wanted), ElementsAre(2));
}

TEST(CudaCalls, FewOfAMillionLaunchesAreInspected) {
  int inspected = 0;
  for (std::uint64_t number = 1; number <= 1'000'000; ++number) inspected += is_inspected(number) ? 1 : 0;
  EXPECT_EQ(inspected, 64 + 13);
}

}  // namespace
}  // namespace autotune::inject
