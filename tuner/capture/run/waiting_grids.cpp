#include "capture/run/waiting_grids.hpp"

#include <algorithm>

namespace autotune::inject {

WaitingGrids::StreamId WaitingGrids::id_of(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) return {stream, std::this_thread::get_id()};
  return {stream == CU_STREAM_LEGACY ? nullptr : stream, {}};
}

int WaitingGrids::sms_covered_by(const LaunchCall& call) const {
  return static_cast<int>(std::min(call.shape.grid.volume(), static_cast<unsigned long long>(sm_count_)));
}

void WaitingGrids::raise_coverage(CUstream stream, int sms, std::string_view symbol) {
  Coverage& covered = covered_by_stream_[id_of(stream)];
  if (sms <= covered.sms) return;
  covered_by_all_ += sms - covered.sms;
  covered = {sms, std::string(symbol)};
}

void WaitingGrids::add(const LaunchCall& call) {
  raise_coverage(call.stream, sms_covered_by(call), call.symbol);
}

void WaitingGrids::add_to_graphs(const LaunchCall& call) {
  if (covered_by_graphs_.sms == sm_count_) return;
  covered_by_graphs_ = {std::min(covered_by_graphs_.sms + sms_covered_by(call), sm_count_),
                        std::string(call.symbol)};
}

void WaitingGrids::add_graph_launch(CUstream stream) {
  raise_coverage(stream, covered_by_graphs_.sms, covered_by_graphs_.symbol);
}

std::string WaitingGrids::largest_waiter_beside(CUstream stream) const {
  Coverage largest;
  for (const auto& [other, covered] : covered_by_stream_) {
    if (other != id_of(stream) && covered.sms > largest.sms) largest = covered;
  }
  return largest.symbol;
}

bool WaitingGrids::can_be_starved(const StreamId& stream) const {
  const auto own = covered_by_stream_.find(stream);
  return covered_by_all_ - (own != covered_by_stream_.end() ? own->second.sms : 0) >= sm_count_;
}

bool WaitingGrids::can_starve_earlier_winner() const {
  return covered_by_all_ >= sm_count_ &&
         std::ranges::any_of(streams_with_winners_,
                             [&](const StreamId& stream) { return can_be_starved(stream); });
}

void WaitingGrids::forget_starvable_winners() {
  std::erase_if(streams_with_winners_, [&](const StreamId& stream) { return can_be_starved(stream); });
}

}  // namespace autotune::inject
