"""DeepGO: a CNN over trigrams and a network embedding, with outputs that obey the ontology."""
