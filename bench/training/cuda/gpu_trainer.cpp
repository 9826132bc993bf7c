
#include "bench/training/cuda/train_kernels.h"
#include "bench/training/trainer.h"
#include "lib/core/units.h"
#include "lib/device/cublas/gemm.h"
#include "lib/device/cuda/communicator.h"

namespace shakedown {

namespace {

class GpuTrainer final : public Trainer {
 public:
  explicit GpuTrainer(const Workload& workload)
      : workload_(workload), layers_(workload.layers()), number_bytes_(workload.bf16 ? 2 : 4) {
    const std::size_t count = workload.parameter_count();
    const auto floats = [&] { return allocate<float>(count * sizeof(float)); };
    parameters_ = {workload.bf16, floats(), nullptr, floats(), floats(), floats(), count, layers_[0].biases};
    parameters_.working = workload.bf16 ? allocate<void>(count * number_bytes_) : parameters_.master;
    const auto samples = static_cast<std::size_t>(workload.samples);
    buffer_ = {workload.bf16,
               allocate_rows(workload.samples, layers_[0].inputs),
               allocate<ppo::Experience>(samples * sizeof(ppo::Experience)),
               workload.samples,
               workload.inputs,
               layers_[0].inputs,
               workload.batch};
    state_ = allocate<TrainState>(sizeof(TrainState));
    check_cuda(launch_fill_buffer(buffer_, workload.buffer_seed(), main_.get()), "filling the buffer");
    void* input = allocate_rows(workload.batch, layers_[0].inputs);
    for (const Layer& layer : layers_) input = stages_.emplace_back(make_stage(layer, input)).output;

    GpuTrainer::restart();
    if (!workload.graph) return;
    // cuBLASLt sets itself up on first use, which cannot be captured.
    enqueue_step();
    graph_ = capture_graph(main_.get(), [&] { enqueue_step(); });
    GpuTrainer::restart();
  }

  void restart() override {
    for (float* array : {parameters_.master, parameters_.gradient, parameters_.mean, parameters_.square}) {
      zero(array, parameters_.count * sizeof(float));
    }
    zero(parameters_.working, parameters_.count * number_bytes_);
    zero(state_, sizeof(TrainState));
    for (const Layer& layer : layers_) {
      check_cuda(launch_first_weights(parameters_, workload_.seed, layer.weights, layer.outputs, layer.inputs,
                                      layer.fan_in, &layer == &layers_.back(), main_.get()),
                 "setting the weights");
    }
    main_.wait();
  }

  void train(std::uint64_t steps) override {
    for (; steps > 0; --steps) {
      if (graph_) {
        check_cuda(cudaGraphLaunch(graph_.get(), main_.get()), "cudaGraphLaunch");
      } else {
        enqueue_step();
      }
    }
    main_.wait();
  }

  double take_loss() override {
    const double loss = fetch(&state_->loss, 1)[0];
    zero(&state_->loss, sizeof loss);
    return loss;
  }

  std::vector<float> gradient() override {
    enqueue_gradient();
    return fetch(parameters_.gradient, parameters_.count);
  }

  std::vector<float> weights() override { return fetch(parameters_.master, parameters_.count); }
  [[nodiscard]] std::uint64_t memory_bytes() const override { return allocated_bytes_; }

  void claim_memory(double fraction) override {
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
    const auto share = static_cast<std::uint64_t>(fraction * static_cast<double>(total_bytes));
    if (share <= allocated_bytes_) {
      throw Error("out of memory: it needs {}, and its share is {}", format_size(allocated_bytes_),
                  format_size(share));
    }
    allocate<void>(share - allocated_bytes_);
  }

  void join(const Job& job, JobContext& context) override { communicator_.emplace(job, context); }

  void leave() override {
    if (communicator_) communicator_->close();
    communicator_.reset();
  }

  StepTime timed_step() override {
    record(began_, main_.get());
    enqueue_gradient();
    record(computed_, main_.get());
    if (communicator_) {
      average(parameters_.first_bias, parameters_.count - parameters_.first_bias, main_.get());
      order(network_.get(), main_.get());
    }
    record(exchanged_, main_.get());
    enqueue_update();
    record(ended_, main_.get());
    if (communicator_) communicator_->wait(main_.get());
    main_.wait();
    return {seconds_between(began_, ended_), communicator_ ? seconds_between(computed_, exchanged_) : 0};
  }

 private:
  struct Stage {
    Layer layer;
    void* input;
    void* output;
    /// The loss's derivative by the output.
    void* delta;
    Gemm forward;
    Gemm backward;
    Gemm weight_gradient;
  };

  template <typename Element>
  Element* allocate(std::uint64_t bytes) {
    allocated_bytes_ += bytes;
    return static_cast<Element*>(allocations_.emplace_back(allocate_on_gpu(bytes)).get());
  }

  void* allocate_rows(int rows, int length) {
    return allocate<void>(static_cast<std::size_t>(rows) * static_cast<std::size_t>(length) * number_bytes_);
  }
  [[nodiscard]] void* working(std::size_t index) const {
    return static_cast<std::byte*>(parameters_.working) + index * number_bytes_;
  }
  void zero(void* memory, std::size_t bytes) const {
    check_cuda(cudaMemsetAsync(memory, 0, bytes, main_.get()), "cudaMemsetAsync");
  }

  template <typename Value>
  std::vector<Value> fetch(const Value* source, std::size_t count) const {
    std::vector<Value> values(count);
    check_cuda(
        cudaMemcpyAsync(values.data(), source, count * sizeof(Value), cudaMemcpyDeviceToHost, main_.get()),
        "cudaMemcpyAsync");
    main_.wait();
    return values;
  }

  /// The rows of our matrices are cuBLASLt's columns.
  Stage make_stage(const Layer& layer, void* input) {
    const cudaDataType type = workload_.bf16 ? CUDA_R_16BF : CUDA_R_32F;
    const int batch = workload_.batch;
    const cublasLtEpilogue_t epilogue =
        &layer == &layers_.back() ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_RELU_BIAS;
    return {
        layer,
        input,
        allocate_rows(batch, layer.outputs),
        allocate_rows(batch, layer.outputs),
        Gemm(main_, {layer.outputs, batch, layer.inputs, true, false, type, type, CUBLAS_COMPUTE_32F,
                     epilogue, working(layer.biases)}),
        Gemm(main_, {layer.inputs, batch, layer.outputs, false, false, type, type}),
        Gemm(stream_for_weights(layer), {layer.inputs, layer.outputs, batch, false, true, type, CUDA_R_32F})};
  }

  /// Nothing but the update waits for a weight gradient, so in a graph they run beside the backward pass.
  /// Eagerly, the events that it takes would cost more than it gains.
  [[nodiscard]] const GemmStream& stream_for_weights(const Layer& layer) const {
    return workload_.graph && layer.weights > 0 ? side_ : main_;
  }

  /// What is queued on `later` from now on waits for what is on `earlier` so far.
  void order(cudaStream_t earlier, cudaStream_t later) const {
    if (earlier == later) return;
    record(link_, earlier);
    check_cuda(cudaStreamWaitEvent(later, link_.get()), "cudaStreamWaitEvent");
  }

  void average(std::size_t first, std::size_t count, cudaStream_t after) const {
    if (!communicator_) return;
    order(after, network_.get());
    float* gradient = parameters_.gradient + first;
    check_nccl(
        ncclAllReduce(gradient, gradient, count, ncclFloat, ncclAvg, communicator_->get(), network_.get()),
        "ncclAllReduce");
  }

  void enqueue_gradient() {
    cudaStream_t stream = main_.get();
    check_cuda(launch_gather(buffer_, state_, stages_[0].input, stream), "gathering a batch");
    for (const Stage& stage : stages_) {
      stage.forward.enqueue(working(stage.layer.weights), stage.input, stage.output);
    }
    const Stage& last = stages_.back();
    check_cuda(launch_loss(buffer_, state_, last.output, last.delta, parameters_.gradient + last.layer.biases,
                           stream),
               "the loss");

    for (std::size_t index = stages_.size(); index-- > 0;) {
      const Stage& stage = stages_[index];
      cudaStream_t weight_stream = stream_for_weights(stage.layer).get();
      order(stream, weight_stream);
      stage.weight_gradient.enqueue(stage.input, stage.delta, parameters_.gradient + stage.layer.weights);
      average(stage.layer.weights, stage.layer.weight_count(), weight_stream);
      if (index == 0) break;
      const Stage& below = stages_[index - 1];
      stage.backward.enqueue(working(stage.layer.weights), stage.delta, below.delta);
      check_cuda(launch_relu_backward(workload_.bf16, below.output, below.delta,
                                      parameters_.gradient + below.layer.biases, workload_.batch,
                                      below.layer.outputs, stream),
                 "the backward pass");
    }
    order(stream_for_weights(last.layer).get(), stream);
  }

  void enqueue_update() const {
    check_cuda(launch_adam(parameters_, state_, workload_.learning_rate(), main_.get()), "the update");
  }

  void enqueue_step() {
    enqueue_gradient();
    enqueue_update();
  }

  Workload workload_;
  std::vector<Layer> layers_;
  std::size_t number_bytes_;
  GemmStream main_;
  GemmStream side_;
  /// Urgent, so that an allreduce gets its multiprocessors while a product is running.
  CudaStream network_ = make_stream(true);
  CudaEvent link_ = make_event(false);
  CudaEvent began_ = make_event();
  CudaEvent computed_ = make_event();
  CudaEvent exchanged_ = make_event();
  CudaEvent ended_ = make_event();
  std::vector<DeviceMemory> allocations_;
  std::uint64_t allocated_bytes_ = 2 * GemmStream::workspace_bytes;
  Parameters parameters_{};
  ReplayBuffer buffer_{};
  TrainState* state_ = nullptr;
  std::vector<Stage> stages_;
  RunnableGraph graph_;
  std::optional<Communicator> communicator_;
};

}  // namespace

std::unique_ptr<Trainer> make_gpu_trainer(const Workload& workload, const std::string& gpu_uuid) {
  select_gpu(gpu_uuid);
  return std::make_unique<GpuTrainer>(workload);
}

}  // namespace shakedown
