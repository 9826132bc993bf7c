#include "lib/device/cublas/computations.h"

#include "lib/device/cuda/arithmetic_kernels.h"
#include "lib/model/metric.h"

namespace shakedown {
namespace {

std::uint64_t seed_of(InputRange range) { return 2 * static_cast<std::uint64_t>(range); }

Scales scales_of(const NumberType& type, InputRange range) {
  if (range == InputRange::ordinary) return {};
  return range == InputRange::wide ? type.reach : Scales{type.reach.least, type.reach.least};
}

}  // namespace

std::vector<ComputationKind> computation_kinds() {
  std::vector<ComputationKind> kinds;
  for (const std::string& type : gemm_types()) kinds.push_back({"product", type});
  for (const char* kernel : {"reduction", "normalisation", "transcendentals"})
    for (const char* type : {"fp64", "fp32", "fp16", "bf16"}) kinds.push_back({kernel, type});
  for (const char* type : {"int32", "int64"}) kinds.push_back({"scatter", type});
  return kinds;
}

std::string describe_computing_setup() {
  int driver = 0;
  check_cuda(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  return fmt::format("{} multiprocessors, CUDA {}, driver {}, cuBLASLt {}, revision {}",
                     attribute_of_gpu(cudaDevAttrMultiProcessorCount), CUDART_VERSION, driver,
                     cublasLtGetVersion(), computations_revision);
}

Computation::Computation(const GemmStream& stream, const ComputationKind& kind, InputRange range, int size)
    : stream_(stream) {
  const auto side = static_cast<std::uint64_t>(size);
  kind.kernel == "product" ? prepare_product(kind.type, range, size)
                           : prepare_kernel(kind, range, side * side);
}

void Computation::prepare_product(const std::string& type, InputRange range, int size) {
  const SquareProduct& product =
      product_.emplace(stream_, type, size, seed_of(range), scales_of(number_type(type), range));
  // cuBLASLt's own choice for each layout. One that was chosen by timing would differ between GPUs.
  std::vector<SquareProduct::Method> methods = product.methods();
  std::erase_if(methods, [](const SquareProduct::Method& method) { return method.algorithm > 0; });
  if (methods.empty()) return;
  const SquareProduct::Method method = methods[static_cast<std::size_t>(range) % methods.size()];
  enqueue_ = [&product, method] { product.enqueue(method); };
  result_ = product.result();
  algorithm_ = product.algorithm_of(method);
}

void Computation::prepare_kernel(const ComputationKind& kind, InputRange range, std::uint64_t count) {
  // Integers are made of random bytes.
  const bool scatters = kind.kernel == "scatter";
  const NumberType& filler = number_type(scatters ? "int8" : kind.type);
  const std::uint64_t bytes_each = !scatters ? filler.input_bytes : kind.type == "int32" ? 4 : 8;
  input_ = allocate_on_gpu(count * bytes_each);
  check_cuda(launch_fill_normal(input_.get(), filler.input, count * bytes_each / filler.input_bytes,
                                seed_of(range), stream_.get(), scales_of(filler, range)),
             "filling the input");

  auto launch = kind.kernel == "normalisation" ? launch_normalisation : launch_transcendentals;
  std::uint64_t bytes = count * bytes_each;
  cudaDataType type = filler.input;
  if (scatters) {
    launch = launch_scatter;
    bytes /= values_per_place;
    type = bytes_each == 4 ? CUDA_R_32I : CUDA_R_64I;
  } else if (kind.kernel == "reduction") {
    launch = launch_reduction;
    bytes = count / row_length * std::max<std::uint64_t>(bytes_each, sizeof(float));
  }
  output_ = allocate_on_gpu(bytes);
  result_ = {static_cast<std::byte*>(output_.get()), bytes};
  enqueue_ = [this, launch, type, count] {
    check_cuda(launch({type, input_.get(), count, output_.get()}, stream_.get()), "starting a kernel");
  };
}

std::vector<std::uint64_t> Computation::hashes(std::size_t repeats) const {
  std::vector<std::uint64_t> all(repeats);
  const std::size_t bytes = repeats * sizeof(std::uint64_t);
  const DeviceMemory on_gpu = allocate_on_gpu(bytes);
  check_cuda(cudaMemsetAsync(on_gpu.get(), 0, bytes, stream_.get()), "cudaMemsetAsync");
  for (unsigned long long& hash : std::span(static_cast<unsigned long long*>(on_gpu.get()), repeats)) {
    enqueue();
    check_cuda(launch_hash_and_spoil(result_.data(), result_.size(), &hash, stream_.get()),
               "hashing a result");
  }
  check_cuda(cudaMemcpyAsync(all.data(), on_gpu.get(), bytes, cudaMemcpyDeviceToHost, stream_.get()),
             "cudaMemcpyAsync");
  stream_.wait();
  return all;
}

}  // namespace shakedown
