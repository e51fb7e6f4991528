#pragma once

#include <string>

#include "helpers/paths.hpp"
#include "helpers/python.hpp"
#include "helpers/scratch.hpp"
#include "support/json.hpp"

namespace autotune::test {

/// Holds documents against the published schemas, with a validator that is not ours.
class Schema : public Scratch {
 protected:
  static fs::path schema_path(const std::string& name) {
    return source_root() / "schemas" / (name + ".schema.json");
  }

  bool can_validate() {
    python_ = python_with("jsonschema");
    return !python_.empty();
  }

  void expect_verdicts(const std::string& schema, const Json::array_t& documents, bool valid) const {
    constexpr const char* script = R"(
import json, sys, jsonschema
schema, documents = (json.load(open(path)) for path in sys.argv[1:])
jsonschema.Draft202012Validator.check_schema(schema)
validator = jsonschema.Draft202012Validator(schema)
print(json.dumps([[error.message for error in validator.iter_errors(d)] for d in documents]))
)";
    const Ran ran =
        run_command({python_, "-c", script, schema_path(schema), write("documents", Json(documents).dump())});
    ASSERT_EQ(ran.status, 0) << ran;
    const Json errors = Json::parse(ran.out);
    for (std::size_t i = 0; i < documents.size(); ++i)
      EXPECT_EQ(errors.at(i).empty(), valid) << (valid ? errors[i] : documents[i]);
  }

 private:
  std::string python_;
};

}  // namespace autotune::test
