#include "gpu/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/verdict.hpp"
#include "gpu/unordered.hpp"
#include "spec/npy.hpp"

namespace autotune::device {
namespace {

constexpr std::size_t questions_per_buffer = 4;

template <class T>
void fetch(T* host, const void* device, std::size_t bytes, cudaStream_t stream) {
  copy(host, device, bytes, stream);
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream));
}

}  // namespace

Verifier::Verifier(const Buffers& buffers, TestData::Kind data, cudaStream_t stream)
    : buffers_(buffers),
      data_(data),
      stream_(stream),
      references_(buffers.size()),
      mismatches_(make_device_array<Mismatch>(questions_per_buffer * buffers.size() + 1)),
      summary_(make_device_array<Summary>(1)) {
  AUTOTUNE_CUDA(cudaMemsetAsync(mismatches_.get(), 0,
                                questions_per_buffer * buffers.size() * sizeof(Mismatch), stream_));
}

std::string Verifier::adopt(const KernelCall& baseline, bool is_probe) {
  if (std::string wrong = check_bounds(baseline); !wrong.empty()) return wrong;

  std::vector<Buffer> descriptions;
  std::vector<Summary> summaries;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const DeviceBuffer& buffer = buffers_[i];
    Reference& reference = references_[i];
    reference.description = buffer.description();
    if (buffer.description().is_compared()) {
      reference.count = static_cast<std::size_t>(baseline.counts[i]);
      reference.elements = make_device_array<std::byte>(buffer.bytes(reference.count));
      copy(reference.elements.get(), buffer.data(), buffer.bytes(reference.count), stream_);
      reference.summary = summary_of(buffer, reference.count);
    }
    descriptions.push_back(buffer.description());
    summaries.push_back(reference.summary);
  }
  if (is_probe) return {};

  std::string wrong = weakness(descriptions, summaries);
  for (std::size_t i = 0; i < buffers_.size() && wrong.empty(); ++i) wrong = check_expectation(i);
  return wrong;
}

std::string Verifier::check_expectation(std::size_t buffer) {
  const Buffer& description = buffers_[buffer].description();
  if (description.check.expect.empty()) return {};
  const std::size_t count = references_[buffer].count;
  const std::string contents =
      read_npy(description.check.expect, description.element, static_cast<std::int64_t>(count));
  const auto expected = make_device_array<std::byte>(contents.size());
  copy(expected.get(), contents.data(), contents.size(), stream_);
  const Question question = output_question(buffer, expected.get(), count);
  const std::string wrong = description.check.is_unordered ? ask_unordered({question}) : ask({question});
  return wrong.empty() ? wrong : fmt::format("it disagrees with {}: {}", description.check.expect, wrong);
}

std::string Verifier::check(const KernelCall& call) {
  std::vector<Question> questions = bounds_questions(call);
  std::map<std::size_t, std::vector<Question>> unordered;  // The fields of a struct stay together.
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& description = buffers_[i].description();
    if (!description.is_compared() || description.check.by_sum) continue;
    const std::size_t count = std::min(references_[i].count, static_cast<std::size_t>(call.counts[i]));
    if (description.check.is_unordered) {
      unordered[description.field ? description.field->array : i].push_back(
          output_question(i, references_[i].elements.get(), count));
      continue;
    }
    questions.push_back(reference_question(i, count));
    if (const auto most = most_inexact_elements(references_[i].description, references_[i].summary.changed)) {
      Question exact = questions.back();
      exact.comparison.tolerance = {};
      exact.most_mismatches = *most;
      questions.push_back(exact);
    }
  }
  std::string wrong = ask(questions);
  for (const auto& [buffer, columns] : unordered) {
    if (wrong.empty()) wrong = compare_written_counts(columns.front());
    if (wrong.empty()) wrong = ask_unordered(columns);
  }
  for (std::size_t i = 0; i < buffers_.size() && wrong.empty(); ++i) {
    const Buffer& description = buffers_[i].description();
    if (!description.is_compared() || !description.check.by_sum) continue;
    wrong = compare_sums(description, summary_of(buffers_[i], static_cast<std::size_t>(call.counts[i])),
                         references_[i].summary, data_);
  }
  return wrong;
}

std::string Verifier::check_repeat(const KernelCall& baseline) {
  if (std::string wrong = check_bounds(baseline); !wrong.empty()) return wrong;
  if (check(baseline).empty()) return {};
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    Reference& reference = references_[i];
    const auto differs = [&] { return !ask({reference_question(i, reference.count)}).empty(); };
    if (!reference.description.is_compared() || !differs()) continue;
    while (widen_tolerance(reference.description) && differs()) continue;
    // A few runs do not show the worst that rounding can do, so one more step gives a margin.
    (void)widen_tolerance(reference.description);
  }
  return check(baseline);
}

std::string Verifier::check_captured_result() {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& description = buffers_[i].description();
    if (!description.captured || description.captured->result.empty() || !description.is_compared()) continue;
    const std::size_t count = references_[i].count;
    const std::byte* want = buffers_[i].initial();
    DeviceArray<std::byte> result;
    if (description.captured->result != description.data.recorded) {
      result = make_device_array<std::byte>(buffers_[i].bytes(count));
      upload(description.captured->result, result.get(), stream_);
      want = result.get();
    }
    if (std::string wrong = ask({output_question(i, want, count)}); !wrong.empty()) return wrong;
  }
  return {};
}

std::vector<WrittenRange> Verifier::written() const {
  std::vector<WrittenRange> ranges(references_.size());
  std::ranges::transform(references_, ranges.begin(), written_range, &Reference::summary);
  return ranges;
}

std::vector<Verifier::Question> Verifier::bounds_questions(const KernelCall& call) const {
  std::vector<Question> questions;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const DeviceBuffer& buffer = buffers_[i];
    const auto count = static_cast<std::size_t>(call.counts[i]);
    questions.push_back({i, Subject::before, buffer.before()});
    questions.push_back({i, Subject::after, buffer.after(count)});
    if (buffer.description().is_written()) continue;
    questions.push_back({i,
                         Subject::input,
                         {buffer.data(), buffer.initial(), count, buffer.description().element, true, {}}});
  }
  return questions;
}

Verifier::Question Verifier::output_question(std::size_t buffer, const std::byte* want,
                                             std::size_t count) const {
  const Buffer& description = references_[buffer].description;
  const Tolerance tolerance = tolerance_for(description, references_[buffer].summary, data_);
  const bool exact = description.check.is_exact ||
                     (!info(description.element).is_float() && tolerance.rtol == 0 && tolerance.atol == 0);
  return {
      buffer, Subject::output, {buffers_[buffer].data(), want, count, description.element, exact, tolerance}};
}

Verifier::Question Verifier::reference_question(std::size_t buffer, std::size_t count) const {
  const Reference& reference = references_[buffer];
  Question question = output_question(buffer, reference.elements.get(), count);
  question.comparison.change = change_tolerance_for(reference.description, reference.summary);
  if (question.comparison.change.rounding > 0) question.comparison.initial = buffers_[buffer].initial();
  return question;
}

std::string Verifier::ask(const std::vector<Question>& questions) {
  std::vector<Comparison> comparisons(questions.size());
  std::ranges::transform(questions, comparisons.begin(), &Question::comparison);
  compare(comparisons.data(), comparisons.size(), mismatches_.get(), stream_);
  std::vector<Mismatch> answers(questions.size());
  fetch(answers.data(), mismatches_.get(), answers.size() * sizeof(Mismatch), stream_);

  std::string wrong;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    if (answers[i].count <= questions[i].most_mismatches) continue;
    if (wrong.empty()) wrong = explain(questions[i], answers[i]);
    if (questions[i].subject != Subject::output) buffers_[questions[i].buffer].repair();
  }
  if (std::ranges::any_of(answers, [](const Mismatch& answer) { return answer.count > 0; }))
    AUTOTUNE_CUDA(cudaMemsetAsync(mismatches_.get(), 0, answers.size() * sizeof(Mismatch), stream_));
  return wrong;
}

std::string Verifier::compare_written_counts(const Question& question) {
  const DeviceBuffer& buffer = buffers_[question.buffer];
  const Data::Kind start = buffer.description().data.kind;
  // Over other data, the order decides which writes happen to leave an element as it was.
  if (start != Data::Kind::poison && start != Data::Kind::fill) return {};
  const auto written = summary_of(buffer, question.comparison.count).changed;
  const auto expected = references_[question.buffer].summary.changed;
  if (written == expected) return {};
  return fmt::format("it writes {} elements of '{}', expected {}", written, buffer.description().name,
                     expected);
}

std::string Verifier::ask_unordered(const std::vector<Question>& questions) const {
  std::vector<Column> columns;
  columns.reserve(questions.size());
  for (const Question& question : questions)
    columns.push_back(
        {question.comparison, static_cast<std::size_t>(buffers_[question.buffer].description().lanes)});
  if (have_same_rows(columns, stream_)) return {};
  const Buffer& first = buffers_[questions.front().buffer].description();
  return fmt::format("'{}' has other elements than expected, even ignoring their order",
                     first.field ? buffers_[first.field->array].description().name : first.name);
}

std::string Verifier::explain(const Question& question, const Mismatch& mismatch) const {
  const DeviceBuffer& buffer = buffers_[question.buffer];
  const std::string& name = buffer.description().name;
  const Comparison& comparison = question.comparison;
  const std::size_t offset = buffer.bytes(~mismatch.inverted_first);
  const auto index_of = [&](const std::byte* at) {
    return (at - buffer.data()) / static_cast<std::ptrdiff_t>(buffer.bytes(1));
  };
  const std::ptrdiff_t index = index_of(comparison.got + offset);
  if (question.subject == Subject::before)
    return fmt::format("it writes out of bounds at {}[{}]", name, index);
  if (question.subject == Subject::after) {
    return fmt::format("it writes out of bounds at {}[{}]; \"count\" is {}", name, index,
                       index_of(comparison.got));
  }
  if (question.subject == Subject::input)
    return fmt::format("it changes {}[{}], whose \"access\" is \"in\"", name, index);

  // A program's data may be private, and reasons are stored in files that others can read.
  if (buffer.description().captured)
    return fmt::format("{}[{}] is another value ({} of {} differ)", name, index, mismatch.count,
                       comparison.count);

  const auto bits_at = [&](const std::byte* elements) {
    std::uint64_t bits = 0;
    fetch(&bits, elements + offset, buffer.bytes(1), stream_);
    return bits;
  };
  const auto element_at = [&](const std::byte* elements) {
    const std::uint64_t bits = bits_at(elements);
    const bool unwritten =
        buffer.description().data.kind == Data::Kind::poison && bits == bits_at(buffer.initial());
    return unwritten ? std::string("unwritten") : format_element(comparison.element, bits);
  };
  const std::string before = comparison.initial != nullptr ? ", from " + element_at(comparison.initial) : "";
  return fmt::format("{}[{}] is {}, expected {}{} ({} of {} differ)", name, index, element_at(comparison.got),
                     element_at(comparison.want), before, mismatch.count, comparison.count);
}

Summary Verifier::summary_of(const DeviceBuffer& buffer, std::size_t count) {
  Summary summary;
  AUTOTUNE_CUDA(cudaMemsetAsync(summary_.get(), 0, sizeof summary, stream_));
  summarize(buffer.data(), buffer.initial(), count, buffer.description().element, summary_.get(), stream_);
  fetch(&summary, summary_.get(), sizeof summary, stream_);
  return summary;
}

}  // namespace autotune::device
