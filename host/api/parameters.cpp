#include "host/api/parameters.h"

#include "kernels/devices.h"

namespace flashgat {

DeviceParameters::DeviceParameters(Context& context, const HostModel& model)
    : layout(model.architecture), device(context.device()), device_index(context.impl().backend().device_index()) {
  const DeviceScope scope(device, device_index);
  values = compute_on(context).backend.upload(layout.pack(model));
}

Compute DeviceParameters::compute_on(Context& context) const {
  Backend& backend = context.impl().backend();
  if (backend.device() != device || backend.device_index() != device_index)
    throw Error("the weights are on another device than the context");
  std::unique_ptr<Blas>& blas = context.impl().blas();
  if (blas == nullptr) {
    const DeviceScope scope(backend);
    if (backend.is_captured())
      throw Error("cuBLAS cannot start during a capture; make a call on this context before it");
    blas = make_blas(backend);
  }
  return {backend, *blas};
}

}  // namespace flashgat
