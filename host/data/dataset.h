#pragma once

#include <string>
#include <vector>

#include "host/graph/labelled_graph.h"

namespace flashgat {

/// A task as it was read, with what a user should be told about it.
struct Dataset {
  LabelledGraph graph;  ///< Its split is empty where the files have none.
  std::string name;     ///< In lower case, as the files give it.
  std::string origin;
  std::string split_origin;
  std::vector<std::string> notes;
  std::vector<std::string> node_ids;  ///< Empty where nodes are known by their numbers.
};

}  // namespace flashgat
