#include "lib/device/cuda/check_kernels.h"

#include "lib/core/units.h"
#include "lib/device/cublas/square_product.h"
#include "lib/device/devices.h"
#include "lib/model/metric.h"
#include "test/support/catch.h"

namespace shakedown {

namespace {

TEST_CASE("every variant of the memory kernels covers an odd size to its last word, and no further") {
  const int variant = GENERATE(range(0, memory_kernel_variants));
  constexpr std::uint64_t bytes = std::uint64_t{16} * 100'003;
  const CudaStream stream = make_stream();
  WrongCounter wrong(stream.get());
  const DeviceMemory first = allocate_on_gpu(bytes);
  const DeviceMemory second = allocate_on_gpu(bytes);
  const MemoryPattern pattern{7};
  check_cuda(launch_write_memory(first.get(), bytes, pattern, variant, stream.get()), "write");
  check_cuda(launch_write_memory(second.get(), bytes, pattern.opposite(), variant, stream.get()), "write");
  check_cuda(launch_copy_memory(second.get(), first.get(), bytes - 16, variant, stream.get()), "copy");
  check_cuda(launch_read_memory(second.get(), bytes, pattern, wrong.get(), variant, stream.get()), "read");
  CHECK(wrong.take() == 4);
  check_cuda(launch_read_memory(first.get(), bytes, pattern.opposite(), wrong.get(), variant, stream.get()),
             "read");
  CHECK(wrong.take() == bytes / 4);
}

TEST_CASE("a product is right in every type, and one that is not computed again is caught", "[cublas]") {
  for (const std::string& type : gemm_types()) {
    INFO(type);
    const GemmStream stream;
    SquareProduct product(stream, type, 256, 3);
    for (const SquareProduct::Method& method : product.methods()) {
      if (method.algorithm > 0) continue;
      product.set_reference(method);
      product.enqueue(method);
      product.enqueue_comparison();
      CHECK(product.take_wrong() == 0);
      product.enqueue_comparison();
      CHECK(product.take_wrong() >= 256 * 256 / 2);
    }
  }
}

TEST_CASE("GPU memory for an adapter holds what is written to it") {
  Host host;
  find_cuda_gpus(host);
  const auto memory = make_gpu_link_memory(host.gpus.at(0).uuid, 128 * kib);
  const std::array written{std::byte{1}, std::byte{2}, std::byte{3}};
  std::array<std::byte, 3> read{};
  memory->write(64 * kib, written);
  memory->read(64 * kib, read);
  CHECK(read == written);
  CHECK(reinterpret_cast<std::uintptr_t>(memory->address()) % 4096 == 0);
  CHECK(static_cast<bool>(memory->dma_buf(false)) == (host.facts.at("dma_buf") == "supported"));
}

TEST_CASE("four-bit numbers are filled and read as the format defines them, on any GPU") {
  constexpr std::size_t size = 32;
  const CudaStream stream = make_stream();
  WrongCounter wrong(stream.get());
  const DeviceMemory matrix = allocate_on_gpu(size * size / 2);
  const DeviceMemory product = allocate_on_gpu(sizeof(float) * size * size);
  check_cuda(launch_fill_normal(matrix.get(), fp4_type, size * size, 1, stream.get()), "fill");
  check_cuda(cudaStreamSynchronize(stream.get()), "fill");
  std::array<std::uint8_t, size * size / 2> packed{};
  check_cuda(cudaMemcpy(packed.data(), matrix.get(), packed.size(), cudaMemcpyDeviceToHost), "copy");
  const auto at = [&](std::size_t index) {
    const unsigned code = (unsigned{packed.at(index / 2)} >> (4 * (index % 2))) & 15U;
    return std::array{0.F, .5F, 1.F, 1.5F, 2.F, 3.F, 4.F, 6.F}.at(code % 8) * (code < 8 ? 1.F : -1.F);
  };
  std::array<float, size * size> sums{};
  for (std::size_t cell = 0; cell < sums.size(); ++cell) {
    for (std::size_t k = 0; k < size; ++k)
      sums.at(cell) += at(cell / size * size + k) * at(cell % size * size + k);
  }
  CHECK(sums[0] > size);
  for (const bool spoiled : {false, true}) {
    for (float& sum : sums) sum += spoiled ? 1 : 0;
    check_cuda(cudaMemcpy(product.get(), sums.data(), sizeof sums, cudaMemcpyHostToDevice), "copy");
    check_cuda(cudaDeviceSynchronize(), "copy");
    check_cuda(launch_check_product(
                   {matrix.get(), matrix.get(), product.get(), size, true, false, fp4_type, CUDA_R_32F, 1e-4},
                   wrong.get(), stream.get()),
               "check");
    CHECK((wrong.take() > 0) == spoiled);
  }
}

TEST_CASE("a matrix that is not the product fails the check against fp64") {
  constexpr int size = 128;
  const CudaStream stream = make_stream();
  WrongCounter wrong(stream.get());
  const DeviceMemory matrix = allocate_on_gpu(sizeof(float) * size * size);
  check_cuda(launch_fill_normal(matrix.get(), CUDA_R_32F, std::uint64_t{size} * size, 1, stream.get()),
             "fill");
  check_cuda(launch_check_product(
                 {matrix.get(), matrix.get(), matrix.get(), size, false, false, CUDA_R_32F, CUDA_R_32F, 1e-2},
                 wrong.get(), stream.get()),
             "check");
  CHECK(wrong.take() > 2 * size - 10);
}

}  // namespace

}  // namespace shakedown
