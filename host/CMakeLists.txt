# Graphs, layers, model files and training.
add_library(flashgat_model STATIC
  graph/graph.cpp
  graph/subgraph.cpp
  model/input.cpp
  model/layer.cpp
  model/model.cpp
  model/model_file.cpp
  model/network.cpp
  model/parameter_layout.cpp
  model/projection.cpp
  model/safetensors.cpp
  model/state_dict.cpp
  support/files.cpp
  support/text.cpp
  train/experiment.cpp
  train/problem.cpp
  train/recipe.cpp
  train/trainer.cpp)
target_link_libraries(flashgat_model PUBLIC flashgat_blas PRIVATE nlohmann_json::nlohmann_json)

# Data sets and downloads.
add_library(flashgat_io STATIC
  data/catalogue.cpp
  data/data_files.cpp
  data/demo.cpp
  data/download.cpp
  data/edge_file.cpp
  data/linqs.cpp
  data/load.cpp
  data/pickle.cpp
  data/pickled_arrays.cpp
  data/planetoid.cpp
  data/split.cpp)
target_link_libraries(flashgat_io PUBLIC flashgat_model PRIVATE LibArchive::LibArchive CURL::libcurl OpenSSL::Crypto)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/catalogue.txt)
file(READ ${PROJECT_SOURCE_DIR}/data/catalogue.txt catalogue)
file(CONFIGURE OUTPUT catalogue.inc CONTENT "R\"catalogue(@catalogue@)catalogue\"\n" @ONLY)
target_include_directories(flashgat_io PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(flashgat
  cli/console.cpp
  cli/info.cpp
  cli/main.cpp
  cli/options.cpp
  cli/report.cpp
  cli/settings.cpp
  cli/train.cpp)
target_include_directories(flashgat SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(flashgat PRIVATE flashgat_io nlohmann_json::nlohmann_json)
target_compile_definitions(flashgat PRIVATE FLASHGAT_VERSION="${PROJECT_VERSION}" FLASHGAT_BUILD="${FLASHGAT_BUILD}")

# Optimising code that runs once and is mostly library templates would only slow the build.
set_property(SOURCE cli/info.cpp cli/options.cpp cli/report.cpp model/model_file.cpp PROPERTY COMPILE_OPTIONS -O0)
