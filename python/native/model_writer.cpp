#include <functional>
#include <numeric>
#include <span>

#include "host/api/c_support.h"
#include "host/model/model_file.h"

namespace flashgat::python {

struct NamedTensor {
  const char* name;
  const std::int64_t* shape;
  std::int64_t rank;
  const float* values;
};

/// The two texts are the JSON of a model file's metadata. A tensor's name starts with its layer's prefix.
extern "C" flashgat_status flashgat_python_save_model(const char* path, const char* architecture,
                                                      const char* class_names, const char* const* prefixes,
                                                      std::size_t num_layers, const NamedTensor* tensors,
                                                      std::size_t num_tensors) {
  return c::guard([&] {
    Tensors copies;
    for (const auto& [name, shape, rank, values] : std::span(tensors, num_tensors)) {
      const std::int64_t size = std::reduce(shape, shape + rank, std::int64_t{1}, std::multiplies());
      copies[name] = {{shape, shape + rank}, {values, values + size}};
    }
    save_model(assemble_model(architecture, class_names, std::move(copies), {prefixes, prefixes + num_layers}), path);
  });
}

}  // namespace flashgat::python
