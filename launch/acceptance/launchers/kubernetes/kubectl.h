#pragma once

#include "launch/acceptance/children.h"
#include "lib/core/json.h"

namespace shakedown {

/// Text that a child can read as a file, and that reaches no disk.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content = "");

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string content() const { return content_of(path()); }

 private:
  Descriptor file_;
};

/// Runs kubectl. The context and the namespace are those that it had at first, whatever the user switches to
/// later.
class Kubectl {
 public:
  struct Outcome {
    int status = 0;
    std::string output;
    std::string errors;

    /// Its errors, in one line of a modest length.
    [[nodiscard]] std::string complaint() const;
  };

  /// Throws if there is no kubectl.
  explicit Kubectl(std::string name_space);

  [[nodiscard]] Invocation command(const Strings& arguments) const;
  /// `input` is its standard input.
  [[nodiscard]] Outcome run(const Strings& arguments, std::string_view input = "",
                            int patience_s = 120) const;
  /// Throws with kubectl's words if it fails.
  [[nodiscard]] std::string output_of(const Strings& arguments, std::string_view input = "") const;
  /// The items of `kubectl get`.
  [[nodiscard]] Json get(Strings arguments) const;

  /// Throws, naming them all, if the account lacks any of the rights that a run needs.
  void require_rights() const;
  [[nodiscard]] const std::string& name_space() const { return name_space_; }

 private:
  std::string name_space_;
  Invocation start_{{"kubectl"}};
};

/// The text at a JSON pointer; empty if there is none.
std::string text_at(const Json& object, const std::string& pointer);
/// One of an object's `status.conditions`; an empty object if it has none of that type.
Json condition_of(const Json& object, const std::string& type);

}  // namespace shakedown
