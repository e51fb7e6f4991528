#pragma once

#include <vector>

bool has_gpu();

/// Moves each y a `weight` of the way to its x, on the GPU. Throws std::runtime_error if CUDA fails.
void blend_on_gpu(unsigned blocks, unsigned threads, float weight, const std::vector<float>& x,
                  std::vector<float>& y);
