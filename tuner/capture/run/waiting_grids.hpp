#pragma once

#include <cuda.h>

#include <map>
#include <set>
#include <string>
#include <thread>

#include "capture/run/cuda_calls.hpp"

namespace autotune::inject {

/// Works out whether kernels that wait could keep another stream's winner off the GPU.
///
/// A kernel may spin until one in another stream has run. That works while some SM has room for a block of
/// the second kernel. A winner takes other room than the launch that it replaces, so it might never start. It
/// is safe while the blocks that wait are too few to cover every SM, since an empty SM has room for any
/// block.
///
///     WaitingGrids grids(sm_count);                             // one for each context
///     grids.add(call);                                          // for each launch that may wait
///     if (!grids.can_starve(stream)) grids.add_winner(stream);  // for each launch that has a winner
///
/// A launch counts for ever, since the host does not know when it ends. Make each call from the thread that
/// launches, as each thread may have a default stream of its own.
class WaitingGrids {
 public:
  explicit WaitingGrids(int sm_count) : sm_count_(sm_count) {}

  void add(const LaunchCall& call);
  /// Adds a launch that is being captured into a graph. It counts once a graph is launched.
  void add_to_graphs(const LaunchCall& call);
  /// Any graph may hold all the launches that were captured, side by side.
  void add_graph_launch(CUstream stream);

  /// Whether the waiting blocks of all other streams could cover every SM.
  [[nodiscard]] bool can_starve(CUstream stream) const { return can_starve(id_of(stream)); }
  /// The symbol of the first kernel with the most waiting blocks, to name in a message.
  [[nodiscard]] const std::string& largest_waiter() const { return largest_waiter_; }

  void add_winner(CUstream stream) { streams_with_winners_.insert(id_of(stream)); }
  /// Whether a winner that was safe when it was launched no longer is, unless it has ended.
  [[nodiscard]] bool can_starve_earlier_winner() const;
  /// Call this once those winners have ended. Their streams get no more.
  void forget_starvable_winners();

 private:
  using StreamId = std::pair<CUstream, std::thread::id>;

  static StreamId id_of(CUstream stream);
  [[nodiscard]] bool can_starve(const StreamId& stream) const;
  /// Returns the number of SMs that the launch can cover, and notes it if it is the largest.
  int note_coverage(const LaunchCall& call);
  void cover(CUstream stream, int sms);

  int sm_count_;
  /// A stream runs one kernel at a time, so each has only the most SMs that one of its launches covers.
  std::map<StreamId, int> covered_by_stream_;
  std::int64_t covered_by_all_ = 0;  // It is the sum of those.
  int covered_by_graphs_ = 0;
  int largest_coverage_ = 0;
  std::string largest_waiter_;
  std::set<StreamId> streams_with_winners_;
};

}  // namespace autotune::inject
