#pragma once

#include <string>
#include <vector>

#include "gpu/bound_call.hpp"
#include "gpu/kernels.hpp"

namespace autotune::device {

/// Decides whether a config computes what the baseline does, without copying its output to the host.
///
/// Launch the baseline and call `adopt`. Then, for each config, reset the buffers, launch it and call
/// `check`. Both wait for the stream, and return a sentence that says what is wrong, or an empty string. A
/// verifier serves one set of buffers with one kind of data, and the buffers must outlive it.
class Verifier {
 public:
  Verifier(const Buffers& buffers, TestData::Kind data, cudaStream_t stream);

  /// Takes the buffers as the reference. In a probe, the baseline is allowed to write nothing.
  std::string adopt(const KernelCall& baseline, bool is_probe);

  /// Outputs must agree with the reference. Inputs and guard bands must be untouched, and are repaired if
  /// not.
  std::string check(const KernelCall& call);

  /// Checks only the inputs and the guard bands.
  std::string check_bounds(const KernelCall& call) { return ask(bounds_questions(call)); }

  /// Checks another run of the baseline. A tolerance that `follows_spread` first widens to fit it.
  std::string check_repeat(const KernelCall& baseline);

  /// Compares the outputs with what the program's own launch left, wherever a capture has that.
  std::string check_captured_result();

  /// What the reference wrote to each buffer.
  [[nodiscard]] std::vector<WrittenRange> written() const;

 private:
  struct Reference {
    DeviceArray<std::byte> elements;
    std::size_t count = 0;
    Summary summary;
    Buffer description;  // It has the tolerance that is in use.
  };
  enum class Subject : std::uint8_t { before, after, input, output };
  struct Question {
    std::size_t buffer;
    Subject subject;
    Comparison comparison;
    std::uint64_t most_mismatches = 0;
  };

  [[nodiscard]] std::vector<Question> bounds_questions(const KernelCall& call) const;
  [[nodiscard]] Question output_question(std::size_t buffer, const std::byte* want, std::size_t count) const;
  [[nodiscard]] Question reference_question(std::size_t buffer, std::size_t count) const;
  std::string ask(const std::vector<Question>& questions);
  /// These check an output whose order does not count. The first is a quick test, which most faults fail.
  std::string compare_written_counts(const Question& question);
  [[nodiscard]] std::string ask_unordered(const std::vector<Question>& questions) const;
  [[nodiscard]] std::string explain(const Question& question, const Mismatch& mismatch) const;
  std::string check_expectation(std::size_t buffer);
  Summary summary_of(const DeviceBuffer& buffer, std::size_t count);

  const Buffers& buffers_;
  TestData::Kind data_;
  cudaStream_t stream_;
  std::vector<Reference> references_;
  DeviceArray<Mismatch> mismatches_;  // all zero between checks
  DeviceArray<Summary> summary_;
};

}  // namespace autotune::device
