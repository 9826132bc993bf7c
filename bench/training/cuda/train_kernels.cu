#include <cuda_bf16.h>

#include "bench/training/cuda/train_kernels.h"

namespace shakedown {

namespace {

constexpr unsigned threads = 256;
constexpr unsigned warps = threads / 32;
constexpr unsigned whole_warp = 0xffffffff;

template <typename Number, int Count>
struct alignas(sizeof(Number) * Count) Pack {
  Number at[Count];
};

unsigned blocks_for(std::size_t items, unsigned per_block = threads) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * threads + threadIdx.x; }

template <typename Launch>
cudaError_t with_number(bool bf16, Launch launch) {
  if (bf16) {
    launch(__nv_bfloat16{});
  } else {
    launch(float{});
  }
  return cudaGetLastError();
}

template <typename Number>
__global__ void fill_buffer(ReplayBuffer buffer, std::uint64_t seed) {
  const std::size_t sample = blockIdx.x;
  Number* row = static_cast<Number*>(buffer.observations) + sample * buffer.row_length;
  for (int input = threadIdx.x; input < buffer.row_length; input += threads) {
    row[input] = input < buffer.inputs ? ppo::observation(seed, sample, input) : 0.0F;
  }
  if (threadIdx.x == 0) buffer.experiences[sample] = ppo::experience(seed, sample, buffer.inputs);
}

template <typename Number>
__global__ void first_weights(Parameters parameters, std::uint64_t seed, std::size_t first, int row_length,
                              int fan_in, bool last_layer) {
  for (int column = threadIdx.x; column < fan_in; column += threads) {
    const std::size_t index = first + std::size_t{blockIdx.x} * row_length + column;
    const float weight = ppo::first_weight(seed, index, fan_in, last_layer);
    parameters.master[index] = weight;
    static_cast<Number*>(parameters.working)[index] = weight;
  }
}

/// A warp for each row.
__global__ void gather(ReplayBuffer buffer, TrainState* state, uint4* batch, int row_words) {
  const std::uint64_t step = state->next_step;
  if (thread_index() == 0) state->step = step;
  const int row = blockIdx.x * warps + threadIdx.x / 32;
  if (row >= buffer.batch) return;
  const uint4* source = static_cast<const uint4*>(buffer.observations) +
                        ppo::sample_for(step, row, buffer.batch, buffer.samples) * row_words;
#pragma unroll 4
  for (int word = threadIdx.x % 32; word < row_words; word += 32) {
    batch[std::size_t{1} * row * row_words + word] = __ldg(source + word);
  }
}

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(whole_warp, value, distance);
  return value;
}

__device__ float warp_max(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(whole_warp, value, distance));
  }
  return value;
}

/// A warp for each row, and two outputs for each lane. The value is the last lane's second.
template <typename Number>
__global__ void loss(ReplayBuffer buffer, TrainState* state, const Pack<Number, 2>* outputs,
                     Pack<Number, 2>* deltas, float* bias_gradient) {
  static_assert(ppo::outputs == 64);
  __shared__ float sums[warps][ppo::outputs + 1];
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  const int row = blockIdx.x * warps + warp;
  Pack<Number, 2> delta{{0.0F, 0.0F}};
  float row_loss = 0;
  if (row < buffer.batch) {
    const Pack<Number, 2> own = outputs[row * 32 + lane];
    const ppo::Experience known =
        buffer.experiences[ppo::sample_for(state->step, row, buffer.batch, buffer.samples)];
    const bool valid[2] = {(known.valid >> (2 * lane) & 1) != 0, (known.valid >> (2 * lane + 1) & 1) != 0};
    float logs[2] = {own.at[0], own.at[1]};
    const float value = __shfl_sync(whole_warp, logs[1], 31);
    const float top = warp_max(fmaxf(valid[0] ? logs[0] : -INFINITY, valid[1] ? logs[1] : -INFINITY));
    const float norm =
        top + logf(warp_sum((valid[0] ? expf(logs[0] - top) : 0) + (valid[1] ? expf(logs[1] - top) : 0)));
    logs[0] -= norm;
    logs[1] -= norm;
    const float entropy =
        -warp_sum((valid[0] ? expf(logs[0]) * logs[0] : 0) + (valid[1] ? expf(logs[1]) * logs[1] : 0));
    const float taken = __shfl_sync(whole_warp, known.action % 2 == 0 ? logs[0] : logs[1], known.action / 2);
    const ppo::Terms terms = ppo::terms_of(known, taken, entropy, value);
    const float share = 1.0F / buffer.batch;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (valid[half]) {
        delta.at[half] = share * ppo::by_logit(terms, 2 * lane + half == known.action, logs[half], entropy);
      }
    }
    if (lane == 31) delta.at[1] = share * terms.by_value;
    deltas[row * 32 + lane] = delta;
    row_loss = share * terms.loss;
  }
  sums[warp][2 * lane] = delta.at[0];
  sums[warp][2 * lane + 1] = delta.at[1];
  if (lane == 0) sums[warp][ppo::outputs] = row_loss;
  __syncthreads();
  if (threadIdx.x > ppo::outputs) return;
  float sum = 0;
  for (unsigned other = 0; other < warps; ++other) sum += sums[other][threadIdx.x];
  if (threadIdx.x < ppo::outputs) {
    atomicAdd(bias_gradient + threadIdx.x, sum);
  } else {
    atomicAdd(&state->loss, static_cast<double>(sum));
  }
}

constexpr int relu_rows = 32;
constexpr int relu_pack = 4;

/// A block takes `relu_rows` rows of 128 columns.
template <typename Number>
__global__ void relu_backward(const Pack<Number, relu_pack>* __restrict__ activations,
                              Pack<Number, relu_pack>* __restrict__ deltas, float* bias_gradient, int rows,
                              int row_packs) {
  __shared__ float sums[warps][32 * relu_pack];
  const int lane = threadIdx.x % 32;
  const int warp = threadIdx.x / 32;
  const int pack = blockIdx.x * 32 + lane;
  constexpr int turns = relu_rows / warps;
  Pack<Number, relu_pack> on[turns]{};
  Pack<Number, relu_pack> delta[turns]{};
  const auto row_of = [&](int turn) {
    return static_cast<int>(blockIdx.y * relu_rows + turn * warps + warp);
  };
  const auto inside = [&](int turn) { return pack < row_packs && row_of(turn) < rows; };
  const auto index_of = [&](int turn) { return std::size_t{1} * row_of(turn) * row_packs + pack; };
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (!inside(turn)) continue;
    on[turn] = activations[index_of(turn)];
    delta[turn] = deltas[index_of(turn)];
  }
  float own[relu_pack]{};
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (!inside(turn)) continue;
#pragma unroll
    for (int at = 0; at < relu_pack; ++at) {
      if (!(static_cast<float>(on[turn].at[at]) > 0)) delta[turn].at[at] = 0.0F;
      own[at] += static_cast<float>(delta[turn].at[at]);
    }
    deltas[index_of(turn)] = delta[turn];
  }
  for (int at = 0; at < relu_pack; ++at) sums[warp][lane * relu_pack + at] = own[at];
  __syncthreads();
  const int column = blockIdx.x * 32 * relu_pack + threadIdx.x;
  if (threadIdx.x >= 32 * relu_pack || column >= row_packs * relu_pack) return;
  float sum = 0;
  for (unsigned other = 0; other < warps; ++other) sum += sums[other][threadIdx.x];
  atomicAdd(bias_gradient + column, sum);
}

template <typename Number>
__global__ void adam(Parameters parameters, TrainState* state, float learning_rate) {
  using Floats = Pack<float, 4>;
  const std::size_t index = thread_index();
  if (4 * index >= parameters.count) return;
  const auto own = [&](float* array) -> Floats& { return reinterpret_cast<Floats*>(array)[index]; };
  const Floats gradient = own(parameters.gradient);
  Floats weight = own(parameters.master);
  Floats mean = own(parameters.mean);
  Floats square = own(parameters.square);
  const std::uint64_t step = state->step;
  const ppo::Adam rule(learning_rate, step);
  Pack<Number, 4> working;
#pragma unroll
  for (int at = 0; at < 4; ++at) {
    rule.update(gradient.at[at], weight.at[at], mean.at[at], square.at[at]);
    working.at[at] = weight.at[at];
  }
  own(parameters.master) = weight;
  own(parameters.mean) = mean;
  own(parameters.square) = square;
  if (parameters.bf16) static_cast<Pack<Number, 4>*>(parameters.working)[index] = working;
  if (4 * index >= parameters.first_bias) own(parameters.gradient) = {};
  if (index == 0) state->next_step = step + 1;
}

}  // namespace

cudaError_t launch_fill_buffer(const ReplayBuffer& buffer, std::uint64_t seed, cudaStream_t stream) {
  return with_number(buffer.bf16, [&](auto number) {
    fill_buffer<decltype(number)><<<buffer.samples, threads, 0, stream>>>(buffer, seed);
  });
}

cudaError_t launch_first_weights(const Parameters& parameters, std::uint64_t seed, std::size_t first,
                                 int rows, int row_length, int fan_in, bool last_layer, cudaStream_t stream) {
  return with_number(parameters.bf16, [&](auto number) {
    first_weights<decltype(number)>
        <<<rows, threads, 0, stream>>>(parameters, seed, first, row_length, fan_in, last_layer);
  });
}

cudaError_t launch_gather(const ReplayBuffer& buffer, TrainState* state, void* batch, cudaStream_t stream) {
  gather<<<blocks_for(buffer.batch, warps), threads, 0, stream>>>(buffer, state, static_cast<uint4*>(batch),
                                                                  buffer.row_length / (buffer.bf16 ? 8 : 4));
  return cudaGetLastError();
}

cudaError_t launch_loss(const ReplayBuffer& buffer, TrainState* state, const void* outputs, void* deltas,
                        float* bias_gradient, cudaStream_t stream) {
  return with_number(buffer.bf16, [&](auto number) {
    using Pair = Pack<decltype(number), 2>;
    loss<<<blocks_for(buffer.batch, warps), threads, 0, stream>>>(
        buffer, state, static_cast<const Pair*>(outputs), static_cast<Pair*>(deltas), bias_gradient);
  });
}

cudaError_t launch_relu_backward(bool bf16, const void* activations, void* deltas, float* bias_gradient,
                                 int rows, int columns, cudaStream_t stream) {
  return with_number(bf16, [&](auto number) {
    using Numbers = Pack<decltype(number), relu_pack>;
    const dim3 grid(blocks_for(columns, 32 * relu_pack), blocks_for(rows, relu_rows));
    relu_backward<<<grid, threads, 0, stream>>>(static_cast<const Numbers*>(activations),
                                                static_cast<Numbers*>(deltas), bias_gradient, rows,
                                                columns / relu_pack);
  });
}

cudaError_t launch_adam(const Parameters& parameters, TrainState* state, float learning_rate,
                        cudaStream_t stream) {
  return with_number(parameters.bf16, [&](auto number) {
    adam<decltype(number)>
        <<<blocks_for(parameters.count / 4), threads, 0, stream>>>(parameters, state, learning_rate);
  });
}

}  // namespace shakedown
