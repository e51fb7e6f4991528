#pragma once

#include "capture/driver.hpp"

namespace autotune {

/// While this exists, the thread's calls to the driver do not break a graph that another stream records.
class RelaxedMode {
 public:
  RelaxedMode() { require_success(exchange_(&other_), "cuThreadExchangeStreamCaptureMode"); }
  RelaxedMode(const RelaxedMode&) = delete;
  RelaxedMode& operator=(const RelaxedMode&) = delete;
  ~RelaxedMode() { (void)exchange_(&other_); }

 private:
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_ =
      AUTOTUNE_IMPORT(driver(), cuThreadExchangeStreamCaptureMode);
  CUstreamCaptureMode other_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace autotune
