"""The terms of the field, each defined once, for the tooltips, the lessons and the manual."""

TERMS: dict[str, str] = {
    "few-shot classification": "Few-shot classification is learning to tell classes apart from only a few labelled "
    "pictures of each.",
    "episode": "An episode is one small test: a few classes, some labelled pictures of each, and further pictures "
    "to classify.",
    "support": "The support is the labelled pictures of an episode. It is what a method learns the classes from.",
    "query": "A query is a picture that the method must classify. Its label is used only to score the method.",
    "way": "The way is the number of classes in an episode.",
    "shot": "The shot is the number of labelled pictures of each class in an episode.",
    "backbone": "A backbone is a pretrained network that turns a picture into features.",
    "features": "A picture's features are the vector that a backbone makes of it. Similar pictures get "
    "similar vectors.",
    "pooling": "A pooling is a way to make one vector from the vectors of a picture's patches. It decides which "
    "parts of the picture count.",
    "feature space": "A feature space is a way to centre and transform the features before they are compared.",
    "cosine similarity": "The cosine similarity of two vectors is the cosine of the angle between them. It is 1 if "
    "they point the same way, and 0 if they are at right angles.",
    "prototype": "A prototype is the vector that stands for a class. A query takes the class of the most similar one.",
    "ProtoNet": "ProtoNet is the simplest method. It takes the mean of a class's support as the class's prototype.",
    "knowledge prototype": "A knowledge prototype is where a class is expected to lie, judged without its pictures: "
    "from its name, or from its place in WordNet.",
    "WordNet": "WordNet is a dictionary that records which things are kinds of which, such as that a dog is a mammal.",
    "GPN": "GPN is a method that mixes the mean of a class's support with a knowledge prototype, by a weight λ.",
    "λ": "λ is the weight of the support in GPN's prototype. At 1 only the support counts, and at 0 only "
    "the knowledge.",
    "GML": "GML, or gradual machine learning, is a method that labels the queries one by one, easiest first, and "
    "uses each new label as evidence for the rest.",
    "factor": "A factor is one piece of evidence in GML, such as a query's distance from a class or its likeness to "
    "a labelled neighbour. A factor graph links the pictures by their factors.",
    "entropy": "Entropy measures doubt. It is 0 if one class has all the probability, and greatest if all classes "
    "are equally likely.",
    "transductive": "A transductive method looks at all the queries together, so one query's label can depend on "
    "the others.",
    "domain": "A domain is a style or source of pictures, such as sketches, or the pictures of one laboratory.",
    "shift": "There is shift when the pictures that a method must classify differ, as a whole, from those that it "
    "learned from.",
    "imbalance": "Imbalance means that some classes have more queries than others.",
    "outsider": "An outsider is a query that belongs to none of the episode's classes.",
    "split": "A split is a part of a data set's classes. A model is fitted on the train classes and chosen on the "
    "val classes, so only the test classes are new to it.",
    "seed": "The seed is the number that fixes all random draws, so the same seed gives the same episodes.",
    "margin": "A query's margin is the method's score for the label that it gave, less its score for the true class.",
    "heat map": "A heat map colours each part of a picture by how much it speaks for one class and against another.",
}
