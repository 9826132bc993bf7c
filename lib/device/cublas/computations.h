// What the item `corruption` computes. Like GPUs get the same inputs and the same algorithms, in any run, so
// their results must have the same bits.
#pragma once

#include <array>

#include "lib/device/cublas/square_product.h"

namespace shakedown {

/// Raise it with any change to what is computed or hashed. Results of different revisions are not compared.
inline constexpr int computations_revision = 1;

/// The sizes of the inputs: about 1, as small as the type can multiply, or anything from that to very large.
enum class InputRange { ordinary, small, wide };
inline constexpr std::array input_ranges{InputRange::ordinary, InputRange::small, InputRange::wide};

struct ComputationKind {
  /// "product", "reduction", "normalisation", "transcendentals" or "scatter".
  std::string kernel;
  std::string type;

  [[nodiscard]] std::string name() const { return kernel + " " + type; }
};

/// Also those that this GPU may lack.
std::vector<ComputationKind> computation_kinds();

/// What beside the algorithms and the size decides the bits on the current GPU: its number of
/// multiprocessors, and the software.
std::string describe_computing_setup();

class Computation : Pinned {
 public:
  /// Each input has `size` x `size` values. `stream` must outlive it.
  Computation(const GemmStream& stream, const ComputationKind& kind, InputRange range, int size);

  /// False if the GPU lacks the type.
  [[nodiscard]] bool is_possible() const { return !result_.empty(); }
  /// For a product, what tells cuBLASLt's algorithm from others.
  [[nodiscard]] const std::string& algorithm() const { return algorithm_; }
  void enqueue() const { enqueue_(); }
  /// In the GPU's memory.
  [[nodiscard]] std::span<std::byte> result() const { return result_; }
  /// Computes it so many times, and returns the hash of each result.
  [[nodiscard]] std::vector<std::uint64_t> hashes(std::size_t repeats) const;

 private:
  void prepare_product(const std::string& type, InputRange range, int size);
  void prepare_kernel(const ComputationKind& kind, InputRange range, std::uint64_t count);

  const GemmStream& stream_;
  std::optional<SquareProduct> product_;
  DeviceMemory input_;
  DeviceMemory output_;
  std::function<void()> enqueue_;
  std::span<std::byte> result_;
  std::string algorithm_;
};

}  // namespace shakedown
