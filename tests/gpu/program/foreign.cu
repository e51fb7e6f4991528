namespace {
__global__ void only_for_turing() {}
}  // namespace

void launch_foreign_kernel() { only_for_turing<<<1, 32>>>(); }
