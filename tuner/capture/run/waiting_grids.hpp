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
/// the second kernel. A winner may not fit where the launch that it replaces would, so it might never start.
/// It is safe while the blocks that wait are too few to cover every SM, since an empty SM has room for any
/// block.
///
///     WaitingGrids grids(sm_count);                                 // one for each context
///     grids.add(call);                                              // for each launch that may wait
///     if (!grids.can_be_starved(stream)) grids.add_winner(stream);  // for each launch that has a winner
///
/// A launch counts for ever, since the host does not know when it ends. Make each call from the thread that
/// launches, as each thread may have a default stream of its own.
class WaitingGrids {
 public:
  explicit WaitingGrids(int sm_count) : sm_count_(sm_count) {}

  /// Adds a launch that goes straight to the GPU.
  void add(const LaunchCall& call);
  /// Adds a launch that is being captured into a graph. It counts once a graph is launched.
  void add_to_graphs(const LaunchCall& call);
  /// Any graph may hold all the launches that were captured, side by side.
  void add_graph_launch(CUstream stream);

  /// Whether the waiting blocks of all other streams could cover every SM.
  [[nodiscard]] bool can_be_starved(CUstream stream) const { return can_be_starved(id_of(stream)); }
  /// The symbol of the kernel in another stream that covers the most SMs, to name in a message.
  [[nodiscard]] std::string largest_waiter_beside(CUstream stream) const;

  void add_winner(CUstream stream) { streams_with_winners_.insert(id_of(stream)); }
  /// Whether later launches could starve a winner that may still be queued.
  [[nodiscard]] bool can_starve_earlier_winner() const;
  /// Call this once those winners have ended. Their streams get no more winners.
  void forget_starvable_winners();

 private:
  using StreamId = std::pair<CUstream, std::thread::id>;

  /// The number of SMs that some waiting blocks can occupy, and one of the kernels that they belong to.
  struct Coverage {
    int sms = 0;
    std::string symbol;
  };

  static StreamId id_of(CUstream stream);
  [[nodiscard]] bool can_be_starved(const StreamId& stream) const;
  [[nodiscard]] int sms_covered_by(const LaunchCall& call) const;
  void raise_coverage(CUstream stream, int sms, std::string_view symbol);

  int sm_count_;
  /// A stream runs one kernel at a time, so each has only the most SMs that one of its launches covers.
  std::map<StreamId, Coverage> covered_by_stream_;
  std::int64_t covered_by_all_ = 0;  // It is the sum of those.
  Coverage covered_by_graphs_;
  std::set<StreamId> streams_with_winners_;
};

}  // namespace autotune::inject
