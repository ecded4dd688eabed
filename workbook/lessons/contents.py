"""The chapters in reading order. Listing them imports none of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chapter:
    """`name` is what the command takes, and, with `_` for `-`, the chapter's file."""

    number: int
    name: str
    title: str
    question: str


_CHAPTERS = [
    ("expectation", "Expectation and variance", "What can two numbers say about chance?"),
    ("bayes-rule", "Bayes' rule", "How should an observation change what you believe?"),
    ("likelihood", "Likelihood", "Which parameter explains the data best?"),
    ("fisher", "Fisher information", "How precise can an estimate possibly be?"),
    ("conjugacy", "Conjugate priors", "What does a whole posterior look like?"),
    ("predictive", "The posterior predictive", "What will the next observation be?"),
    ("intervals", "Confidence and credibility", "What does an interval promise?"),
    ("regularisation", "Priors as regularisation", "Where do ridge and lasso come from?"),
    ("classification", "Classification", "Why do classifiers minimise cross-entropy?"),
    ("evidence", "The evidence", "Which model should you believe?"),
    ("dropout", "Dropout as uncertainty", "Does a network know what it does not know?"),
    ("variational", "Variational inference", "Can optimisation take the place of integration?"),
    ("diffusion", "Diffusion", "How does Bayes' rule turn noise into data?"),
    ("groups", "Comparing groups", "Is B better than A, and by how much?"),
    ("hierarchies", "Hierarchies", "What can groups learn from each other?"),
    ("samplers", "How samplers fail", "How would you know that the draws are wrong?"),
]
CHAPTERS = {row[0]: Chapter(number, *row) for number, row in enumerate(_CHAPTERS, start=1)}
PARTS = {  # by the chapter that opens each
    "expectation": "Foundations",
    "regularisation": "Machine learning",
    "groups": "Practice",
}
