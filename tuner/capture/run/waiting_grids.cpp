#include "capture/run/waiting_grids.hpp"

#include <algorithm>

namespace autotune::inject {

WaitingGrids::StreamId WaitingGrids::id_of(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) return {stream, std::this_thread::get_id()};
  return {stream == CU_STREAM_LEGACY ? nullptr : stream, {}};
}

int WaitingGrids::note_coverage(const LaunchCall& call) {
  const auto sms =
      static_cast<int>(std::min(call.shape.grid.volume(), static_cast<unsigned long long>(sm_count_)));
  if (sms > largest_coverage_) {
    largest_coverage_ = sms;
    largest_waiter_ = call.symbol;
  }
  return sms;
}

void WaitingGrids::cover(CUstream stream, int sms) {
  int& covered = covered_by_stream_[id_of(stream)];
  covered_by_all_ += std::max(sms - covered, 0);
  covered = std::max(covered, sms);
}

void WaitingGrids::add(const LaunchCall& call) { cover(call.stream, note_coverage(call)); }

void WaitingGrids::add_to_graphs(const LaunchCall& call) {
  covered_by_graphs_ = std::min(covered_by_graphs_ + note_coverage(call), sm_count_);
}

void WaitingGrids::add_graph_launch(CUstream stream) { cover(stream, covered_by_graphs_); }

bool WaitingGrids::can_starve(const StreamId& stream) const {
  const auto own = covered_by_stream_.find(stream);
  return covered_by_all_ - (own != covered_by_stream_.end() ? own->second : 0) >= sm_count_;
}

bool WaitingGrids::can_starve_earlier_winner() const {
  return covered_by_all_ >= sm_count_ &&
         std::ranges::any_of(streams_with_winners_,
                             [&](const StreamId& stream) { return can_starve(stream); });
}

void WaitingGrids::forget_starvable_winners() {
  std::erase_if(streams_with_winners_, [&](const StreamId& stream) { return can_starve(stream); });
}

}  // namespace autotune::inject
