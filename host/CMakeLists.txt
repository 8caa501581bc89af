flashgat_sources(flashgat_ops api
  api/attention.cpp api/c_attention.cpp api/context.cpp api/graph.cpp api/staging.cpp
  graph/plan.cpp model/bound_attention.cpp)

flashgat_sources(flashgat_model api
  api/c_model.cpp api/inference.cpp api/layer.cpp api/model.cpp api/parameters.cpp api/train.cpp)
flashgat_sources(flashgat_model training
  graph/graph.cpp graph/labelled_graph.cpp graph/subgraph.cpp
  model/bound_layer.cpp model/input.cpp model/model.cpp model/network.cpp model/parameter_layout.cpp
  model/projection.cpp
  train/experiment.cpp train/problem.cpp train/recipe.cpp train/trainer.cpp)
flashgat_sources(flashgat_model files
  model/safetensors.cpp model/state_dict.cpp support/arrays.cpp support/files.cpp support/text.cpp)
flashgat_sources(flashgat_model import UNOPTIMISED
  model/import/import.cpp model/import/modules.cpp model/import/order.cpp model/import/pygat.cpp model/model_file.cpp)
target_link_libraries(flashgat_model PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(NOT FLASHGAT_COMMAND)
  return()
endif()

# Data sets and downloads.
add_library(flashgat_io STATIC)
flashgat_sources(flashgat_io all
  data/catalogue.cpp data/data_files.cpp data/demo.cpp data/download.cpp data/edge_file.cpp data/linqs.cpp
  data/load.cpp data/npy.cpp data/pickle.cpp data/pickled_arrays.cpp data/planetoid.cpp data/split.cpp
  data/unlabelled_graph.cpp)
target_link_libraries(flashgat_io PUBLIC flashgat_model flashgat_options
                                  PRIVATE LibArchive::LibArchive CURL::libcurl OpenSSL::Crypto)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/catalogue.txt)
file(READ ${PROJECT_SOURCE_DIR}/data/catalogue.txt catalogue)
file(CONFIGURE OUTPUT catalogue.inc CONTENT "R\"catalogue(@catalogue@)catalogue\"\n" @ONLY)
target_include_directories(flashgat_io PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(flashgat)
flashgat_sources(flashgat commands UNOPTIMISED
  cli/console.cpp cli/files.cpp cli/import.cpp cli/info.cpp cli/main.cpp cli/options.cpp cli/report.cpp
  cli/settings.cpp cli/train.cpp)
flashgat_sources(flashgat predict cli/predict.cpp cli/prediction_files.cpp)
target_include_directories(flashgat SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(flashgat PRIVATE flashgat_io nlohmann_json::nlohmann_json)
target_compile_definitions(flashgat PRIVATE FLASHGAT_VERSION="${PROJECT_VERSION}" FLASHGAT_BUILD="${FLASHGAT_BUILD}")
