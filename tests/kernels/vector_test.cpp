#include "kernels/launcher_test.hpp"

namespace autotune::kernels {
namespace {

class VectorKernel : public LauncherTest<std::size_t> {
 protected:
  void SetUp() override {
    LauncherTest::SetUp();
    if (IsSkipped()) return;
    a = random_values(n, 1);
    b = random_values(n, 2);
  }

  std::size_t n = GetParam();
  std::vector<float> a;
  std::vector<float> b;
};

TEST_P(VectorKernel, Add) {
  const DeviceArray x(a);
  const DeviceArray y(b);
  const DeviceArray<float> sum(n);
  ASSERT_EQ(add(n, x.data(), y.data(), sum.data()), cudaSuccess);
  EXPECT_TRUE(holds(sum, [&](std::size_t i) { return a[i] + b[i]; }));
}

TEST_P(VectorKernel, AddVectorizedWhicheverPointerIsMisaligned) {
  for (const int misaligned : {-1, 0, 1, 2}) {
    const DeviceArray x(a, misaligned == 0 ? 1 : 0);
    const DeviceArray y(b, misaligned == 1 ? 2 : 0);
    const DeviceArray<float> sum(n, misaligned == 2 ? 3 : 0);
    ASSERT_EQ(add_vectorized(n, x.data(), y.data(), sum.data()), cudaSuccess);
    EXPECT_TRUE(holds(sum, [&](std::size_t i) { return a[i] + b[i]; })) << "pointer " << misaligned;
  }
}

TEST_P(VectorKernel, Saxpy) {
  const DeviceArray x(a);
  const DeviceArray y(b);
  ASSERT_EQ(saxpy(n, 2.5F, x.data(), y.data()), cudaSuccess);
  EXPECT_TRUE(holds(y, [&](std::size_t i) { return std::fma(2.5F, a[i], b[i]); }));
}

TEST_P(VectorKernel, Multiply) {
  const DeviceArray x(a);
  const DeviceArray y(b);
  const DeviceArray<float> product(n);
  ASSERT_EQ(multiply(n, x.data(), y.data(), product.data()), cudaSuccess);
  EXPECT_TRUE(holds(product, [&](std::size_t i) { return a[i] * b[i]; }));
}

TEST_P(VectorKernel, Square) {
  const DeviceArray x(a);
  ASSERT_EQ(square(n, x.data()), cudaSuccess);
  EXPECT_TRUE(holds(x, [&](std::size_t i) { return a[i] * a[i]; }));
}

TEST_P(VectorKernel, TextureFetch) {
  a.push_back(0);  // a texture cannot be empty
  const DeviceArray texels(a);
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = texels.data();
  resource.res.linear.desc = cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat);
  resource.res.linear.sizeInBytes = a.size() * sizeof(float);
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  ASSERT_EQ(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr), cudaSuccess);

  const DeviceArray<float> out(n);
  EXPECT_EQ(texture_fetch(static_cast<int>(n), texture, out.data()), cudaSuccess);
  EXPECT_TRUE(holds(out, [&](std::size_t i) { return a[i]; }));
  EXPECT_EQ(cudaDestroyTextureObject(texture), cudaSuccess);
}

INSTANTIATE_TEST_SUITE_P(At, VectorKernel, ::testing::ValuesIn(lengths), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace autotune::kernels
