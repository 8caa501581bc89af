#include "kernels/cuda/backend.h"

#include <fmt/format.h>

#include "flashgat/error.h"
#include "kernels/devices.h"

namespace flashgat {
namespace cuda {
namespace {

cudaDeviceProp current_device() {
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device), "find the current device");
  check(cudaGetDeviceProperties(&properties, device), "describe the device");
  return properties;
}

void require_usable_device() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "ask for the driver's version");
  if (driver == 0) throw Error("no NVIDIA driver is installed");

  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw Error(fmt::format("the NVIDIA driver supports CUDA {}.{}, and this build needs {}; update the driver",
                            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000));
  }
  if (status == cudaErrorNoDevice) throw Error("no CUDA device is visible");
  check(status, "count the devices");

  const cudaError_t probe = probe_kernels();
  if (probe == cudaErrorNoKernelImageForDevice || probe == cudaErrorInvalidDeviceFunction ||
      probe == cudaErrorUnsupportedPtxVersion) {
    const cudaDeviceProp device = current_device();
    throw Error(fmt::format("this build has no code for the {}; configure it with -DCMAKE_CUDA_ARCHITECTURES={}{}",
                            device.name, device.major, device.minor));
  }
  check(probe, "load the kernels");
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  throw Error(fmt::format("CUDA failed to {}: {}", action, cudaGetErrorString(status)));
}

CudaBackend::CudaBackend() {
  check(cudaGetDevice(&device_index_), "find the current device");
  check(cudaStreamCreateWithFlags(&own_stream_, cudaStreamNonBlocking), "create a stream");
  stream_ = own_stream_;
}

CudaBackend::~CudaBackend() {
  cudaStreamSynchronize(own_stream_);
  cudaStreamDestroy(own_stream_);
}

bool CudaBackend::is_captured() const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream_, &status), "ask whether the stream is captured");
  return status != cudaStreamCaptureStatusNone;
}

bool CudaBackend::can_reach(const void* pointer) const {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "describe a pointer");
  if (attributes.type != cudaMemoryTypeUnregistered) return attributes.devicePointer != nullptr;
  int reaches_pageable = 0;
  check(cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess, device_index_),
        "describe the device");
  return reaches_pageable != 0;
}

std::string CudaBackend::description() const {
  const cudaDeviceProp device = current_device();
  return fmt::format("{}, sm_{}{}, {} MiB", device.name, device.major, device.minor, device.totalGlobalMem >> 20);
}

void CudaBackend::synchronize() { check(cudaStreamSynchronize(stream_), "finish its work"); }

MemorySize CudaBackend::memory() const {
  MemorySize size;
  check(cudaMemGetInfo(&size.available, &size.total), "measure free memory");
  return size;
}

Allocation CudaBackend::allocate_by_default(std::size_t bytes) {
  void* pointer = nullptr;
  const cudaError_t status = cudaMalloc(&pointer, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfMemory("GPU", bytes, memory().available);
  }
  check(status, "allocate memory");
  return {pointer, [](void* allocated) { cudaFree(allocated); }};
}

void CudaBackend::copy_bytes(void* destination, const void* source, std::size_t bytes) {
  check(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream_), "copy memory");
  synchronize();
}

void CudaBackend::clear_bytes(void* destination, std::size_t bytes) {
  check(cudaMemsetAsync(destination, 0, bytes, stream_), "clear memory");
}

std::function<void()> CudaBackend::record(std::function<void()> operations) {
  operations();  // Grows the workspace and lets cuBLAS set itself up, which a capture does not allow.
  synchronize();

  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "begin a capture");
  try {
    operations();
  } catch (...) {
    if (cudaStreamEndCapture(stream_, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream_, &graph), "end a capture");

  cudaGraphExec_t instance = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&instance, graph, 0);
  cudaGraphDestroy(graph);
  check(status, "instantiate a graph");
  // The graph may point into what the operations own.
  return [executable = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy), stream = stream_,
          owner = std::move(operations)] { check(cudaGraphLaunch(executable.get(), stream), "launch a graph"); };
}

}  // namespace cuda

std::unique_ptr<Backend> make_cuda_backend() {
  cuda::require_usable_device();
  return std::make_unique<cuda::CudaBackend>();
}

}  // namespace flashgat
