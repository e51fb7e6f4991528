// Compares outputs whose order an atomic decides, as in a list that threads append to.
#pragma once

#include <vector>

#include "gpu/kernels.hpp"

namespace autotune::device {

/// One part of each row of an output: a buffer's numbers or vectors, or one field of its structs.
struct Column {
  Comparison comparison;
  std::size_t lanes = 1;
};

/// Whether the rows that a config wrote can be paired off with the reference's, within the tolerances. The
/// GPU compares a hash that ignores the order. Only if that differs, and the rows have floats, does the host
/// sort them. Waits for the stream.
bool have_same_rows(const std::vector<Column>& columns, cudaStream_t stream);

}  // namespace autotune::device
