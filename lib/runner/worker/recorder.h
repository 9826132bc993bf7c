#pragma once

#include "lib/results/notes.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

/// How a job whose case takes readings reports them.
class Recorder {
 public:
  /// The longest text that is kept for one key.
  static constexpr std::size_t max_text_bytes = 400;

  Recorder(const Job& job, JobContext& context) : job_(job), context_(context) {}

  /// `series` must be one of the case's. `sample` carries whatever else is known, such as the device.
  void put(std::string_view series, double value, Sample sample = {});
  /// A reading of how many values were wrong. Any fails the case.
  void put_wrong(std::string_view series, std::uint64_t wrong, Sample sample = {});
  /// A reading of how many things are amiss, with what they are.
  void put_count(const std::string& series, const Strings& amiss);
  void describe(const std::string& key, const std::string& text) { keep(notes_.about, key, text); }
  void skip(const std::string& key, const std::string& reason) { keep(notes_.skipped, key, reason); }
  void fault(const std::string& key, const std::string& message) { keep(notes_.faults, key, message); }
  Json& data() { return notes_.data; }

  /// What the job's handler returns.
  [[nodiscard]] Json details() const { return {{"readings", count_}, {"notes", notes_}}; }

 private:
  static void keep(Notes::Texts& texts, const std::string& key, const std::string& text) {
    texts.try_emplace(key, text.substr(0, max_text_bytes));
  }

  const Job& job_;
  JobContext& context_;
  std::uint32_t count_ = 0;
  Notes notes_;
};

}  // namespace shakedown
