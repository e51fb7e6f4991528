#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "capture/device_code.hpp"
#include "inject/calls.hpp"
#include "inject/recorder.hpp"

namespace autotune::inject {

/// Notes the program's mistakes, which no activity record shows.
class Watcher {
 public:
  explicit Watcher(Recorder& recorder) : recorder_(recorder) {}

  void before_load(const void* image);
  void before_launch(const LaunchCall& call);

  /// `error` is the runtime's or the driver's number.
  void launch_failed(const LaunchCall& call, int error);
  void call_failed(int error);

 private:
  void note(std::string_view symbol, Finding finding);

  Recorder& recorder_;
  std::mutex mutex_;
  std::set<std::vector<Target>> binaries_;
  std::map<std::string, std::uint64_t, std::less<>> launches_;
};

}  // namespace autotune::inject
