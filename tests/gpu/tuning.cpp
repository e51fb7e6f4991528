#include "gpu/tuning.hpp"

#include <sstream>
#include <stdexcept>

namespace autotune::test {

std::vector<std::string> Tuning::prepare(const std::string& source, const std::string& changes) const {
  Json spec = Json::parse(R"({
    "name": "k", "source": "k.cu", "kernel": "k", "sizes": [{"n": 1048576}], "threads": ["n"],
    "args": [{"name": "n", "type": "int32", "value": "n"},
             {"name": "x", "type": "float32", "count": "n", "access": "in"},
             {"name": "y", "type": "float32", "count": "n", "access": "out"}]})");
  spec.merge_patch(Json::parse(changes));
  write("k.cu", source);
  return {"--spec", write("k.tune.json", spec.dump()), "--json", "--require-gpu"};
}

Ran Tuning::run(const std::string& source, const std::string& changes,
                const std::vector<std::string>& flags) const {
  std::vector<std::string> arguments = prepare(source, changes);
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return run_autotune(arguments);
}

Json Tuning::tune(const std::string& source, const std::string& changes,
                  const std::vector<std::string>& flags) const {
  return first_result(run(source, changes, flags));
}

Json Tuning::lookup(const std::string& size) {
  return Json::parse(run_autotune({"lookup", "--kernel", "k", "--size", size, "--json"}).out);
}

std::string elementwise(const std::string& body) {
  return "__global__ void k(int n, const float* x, float* y) {\n  int i = blockIdx.x * blockDim.x + "
         "threadIdx.x;\n" +
         body + "\n}\n";
}

Json trial_of(const Json& result, int block_x) {
  for (const Json& trial : result.at("trials")) {
    if (trial["block"][0] == block_x) return trial;
  }
  throw std::runtime_error("no trial has block " + std::to_string(block_x));
}

std::string verdict_of(const Json& result, int block_x) {
  const Json trial = trial_of(result, block_x);
  const std::string status = trial["status"];
  return status == "ok" ? status : status + ": " + trial["reason"].get<std::string>();
}

Json first_result(const Ran& ran) {
  if (ran.status != 0) throw std::runtime_error((std::ostringstream() << ran).str());
  return Json::parse(ran.out).at("results").at(0);
}

}  // namespace autotune::test
