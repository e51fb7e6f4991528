#include "gpu/unordered.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "gpu/cuda.hpp"
#include "gpu/elements.hpp"

namespace autotune::device {
namespace {

using Side = const std::byte* Comparison::*;

std::size_t rows_in(const std::vector<Column>& columns) {
  return columns.front().comparison.count / columns.front().lanes;
}

std::uint64_t sum_of_row_hashes(const std::vector<Column>& columns, Side side, cudaStream_t stream) {
  const std::size_t rows = rows_in(columns);
  const auto hashes = make_device_array<std::uint64_t>(rows);
  const auto total = make_device_array<Summary>(1);
  AUTOTUNE_CUDA(cudaMemsetAsync(hashes.get(), 0, rows * sizeof(std::uint64_t), stream));
  AUTOTUNE_CUDA(cudaMemsetAsync(total.get(), 0, sizeof(Summary), stream));
  for (const auto& [comparison, lanes] : columns)
    hash_rows(comparison.*side, rows, lanes, comparison.element, hashes.get(), stream);
  summarize(hashes.get(), hashes.get(), rows, Element::uint64, total.get(), stream);
  Summary summary;
  copy(&summary, total.get(), sizeof summary, stream);
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream));
  return summary.integer_sum;
}

/// One side of a comparison, on the host.
class Rows {
 public:
  using Key = std::pair<std::uint64_t, std::size_t>;  // It is a row's hash and its index.

  Rows(const std::vector<Column>& columns, Side side, cudaStream_t stream) : columns_(columns) {
    for (const Column& column : columns) {
      const Codec& codec = codecs_.emplace_back(Codec::of(column.comparison.element));
      std::vector<std::byte>& bytes = data_.emplace_back(column.comparison.count * codec.bytes);
      copy(bytes.data(), column.comparison.*side, bytes.size(), stream);
      AUTOTUNE_CUDA(cudaStreamSynchronize(stream));
    }
    keys_.resize(rows_in(columns));
    for (std::size_t row = 0; row < keys_.size(); ++row) {
      keys_[row].second = row;
      for (std::size_t i = 0; i < columns.size(); ++i)
        keys_[row].first = hash_row(keys_[row].first, codecs_[i], data_[i].data(), row, columns[i].lanes);
    }
    std::ranges::sort(keys_);
  }

  /// Returns the rows that have no exact copy in `other`, sorted by their values.
  [[nodiscard]] std::vector<Key> without(const Rows& other) const {
    std::vector<Key> rest;
    std::ranges::set_difference(keys_, other.keys_, std::back_inserter(rest), {}, &Key::first, &Key::first);
    std::ranges::sort(rest, [&](std::size_t a, std::size_t b) { return is_before(a, b); }, &Key::second);
    return rest;
  }

  [[nodiscard]] bool agrees_with(std::size_t row, const Rows& reference, std::size_t reference_row) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::size_t row_bytes = columns_[i].lanes * codecs_[i].bytes;
      Comparison comparison = columns_[i].comparison;
      comparison.got = &data_[i][row * row_bytes];
      comparison.want = &reference.data_[i][reference_row * row_bytes];
      for (std::size_t lane = 0; lane < columns_[i].lanes; ++lane) {
        if (!element_agrees(comparison, codecs_[i], lane)) return false;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_before(std::size_t a, std::size_t b) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::size_t lanes = columns_[i].lanes;
      const auto key_at = [&](std::size_t index) {
        const std::uint64_t bits = codecs_[i].load(data_[i].data(), index);
        return columns_[i].comparison.exact
                   ? bits
                   : ordered_key(same_bits<unsigned long long>(codecs_[i].value(bits)));
      };
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        if (const auto order = key_at(a * lanes + lane) <=> key_at(b * lanes + lane); std::is_neq(order))
          return std::is_lt(order);
      }
    }
    return false;
  }

  const std::vector<Column>& columns_;
  std::vector<Codec> codecs_;
  std::vector<std::vector<std::byte>> data_;
  std::vector<Key> keys_;
};

}  // namespace

bool have_same_rows(const std::vector<Column>& columns, cudaStream_t stream) {
  if (sum_of_row_hashes(columns, &Comparison::got, stream) ==
      sum_of_row_hashes(columns, &Comparison::want, stream))
    return true;
  // Exact columns lead the sort, since rounding cannot reorder them.
  std::vector<Column> ordered = columns;
  if (std::ranges::stable_partition(ordered, &Comparison::exact, &Column::comparison).empty()) return false;

  // Among millions of sorted floats, a wrong one would only shift the others by less than the tolerance. So
  // the exact pairs are taken out first.
  const Rows got(ordered, &Comparison::got, stream);
  const Rows want(ordered, &Comparison::want, stream);
  const std::vector<Rows::Key> own = got.without(want);
  std::vector<Rows::Key> others = want.without(got);
  // Rounding may swap rows whose first floats nearly tie, so each looks a little ahead for its partner.
  constexpr std::size_t farthest = 256;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const std::span near = std::span(others).subspan(i, std::min(farthest, others.size() - i));
    const auto partner = std::ranges::find_if(
        near, [&](const Rows::Key& other) { return got.agrees_with(own[i].second, want, other.second); });
    if (partner == near.end()) return false;
    std::rotate(near.begin(), partner, partner + 1);
  }
  return true;
}

}  // namespace autotune::device
