// A spec lists a struct's fields but not their alignment, which a `float2` or an `alignas` raises. Only the
// compiler knows where each field lies.
#pragma once

#include <vector>

#include "core/compiled.hpp"
#include "core/spec.hpp"

namespace autotune {

/// Whether an argument is a struct, an array of structs or an enumerator, which with_struct_layout completes.
bool needs_compiler_layout(const Spec& spec);

/// Puts each field of the spec's structs at the compiler's offset. `fields` has the fields of each parameter.
///
/// A spec may also describe a struct in other pieces, as with padding of its own. Its layout must then be
/// right as it is. Throws BadInput if it is not, or if a field has the wrong type.
Spec with_struct_layout(Spec spec, const KernelInfo& kernel,
                        const std::vector<std::vector<ScalarField>>& fields);

}  // namespace autotune
