// Turns results into the objects that --json prints. docs/formats.md lists the fields.
#pragma once

#include "profile/size_report.hpp"
#include "support/json.hpp"

namespace autotune {

Json json_of(const Launch& launch);
Json json_of(const Trial& trial);
Json json_of(const std::string& name, const SizeReport& report);

}  // namespace autotune
