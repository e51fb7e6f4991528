#pragma once

#include <string>

#include <autotune/detail/request.hpp>

#include "core/spec.hpp"

namespace autotune {

/// The spec of a call with real arguments. Wherever an argument holds an address within a declared buffer,
/// the kernel gets a guarded copy instead; a buffer that no argument points into is used where it is. Throws
/// BadInput.
Spec spec_of(const std::string& name, const detail::TuneRequest& request,
             const detail::Invocation& invocation);

}  // namespace autotune
