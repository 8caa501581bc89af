#include "host/data/demo.h"

#include <fmt/format.h>

#include <set>

#include "host/data/split.h"
#include "host/support/random.h"

namespace flashgat {
namespace {

constexpr int kNodes = 2708;
constexpr int kClasses = 7;
constexpr int kVocabulary = 1433;
constexpr int kWordsPerNode = 18;
constexpr int kCitations = 5300;
/// Words alone then tell the class about as poorly as in Cora, so the edges matter.
constexpr float kTopicalWordShare = 0.22F;
constexpr float kSameClassCitationShare = 0.78F;

/// In [0, count), with low values far more likely: common words and much-cited papers.
int skewed(Random& random, int count) {
  const float draw = random.uniform();
  return static_cast<int>(draw * draw * static_cast<float>(count));
}

/// Node n, like word n, belongs to class n % kClasses.
int skewed_in_class(Random& random, int count, int label) {
  return skewed(random, count / kClasses) * kClasses + label;
}

}  // namespace

Dataset generate_demo() {
  Dataset dataset{.name = "demo", .origin = "generated to resemble Cora; not real data"};
  LabelledGraph& graph = dataset.graph;
  Random random(0, Random::Purpose::kData);
  for (int label = 0; label < kClasses; ++label) graph.class_names.push_back(fmt::format("topic_{}", label));

  graph.features.pattern.num_columns = kVocabulary;
  for (int node = 0; node < kNodes; ++node) {
    graph.labels.push_back(node % kClasses);
    std::set<int> words;
    while (words.size() < kWordsPerNode) {
      const bool topical = random.uniform() < kTopicalWordShare;
      words.insert(topical ? skewed_in_class(random, kVocabulary, node % kClasses) : skewed(random, kVocabulary));
    }
    for (const int word : words) graph.features.add(word, 1);
    graph.features.pattern.end_row();
  }

  for (int citation = 0; citation < kCitations; ++citation) {
    const int citing = citation < kNodes ? citation : random.below(kNodes);
    const bool same_class = random.uniform() < kSameClassCitationShare;
    graph.edges.add(citing, same_class ? skewed_in_class(random, kNodes, citing % kClasses) : skewed(random, kNodes));
  }
  split_like_planetoid(dataset);
  return dataset;
}

}  // namespace flashgat
