"""A check of the nearest-neighbour estimate against what the predictors achieved.

Its own interval allows for a short memory. A memory nearly as long as the neighbours' common
prefix biases it in a way that agreement across k does not show.
"""

from dataclasses import replace

from rngwatch.entropy.contexts import TreeResult
from rngwatch.entropy.figures import Figure

# An interval that is cut off at 1 is narrower than the estimate's error.
_SLACK = 0.01


def cross_check(estimate: Figure, tree: TreeResult, most: float, in_words: bool) -> Figure:
    """Return the estimate, widened to take in the tree's range, or withheld if far too high.

    The `most` entropy is what the best predictor's hit rate allows.
    """
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return estimate
    ceiling = min(tree.high, most)
    if estimate.low - (estimate.value - estimate.low) > ceiling + _SLACK:
        why = f"the predictors show the entropy to be at most {ceiling:.3f}"
        return Figure(None, estimate.ideal, note=f"{why}, by a memory too long for it to see")
    low = max(min(estimate.low, tree.low, ceiling), 0.0)
    # The tree knows only the places in a sample or a byte, so on other words it reads too high.
    high = estimate.high if in_words else min(max(estimate.high, tree.high), 1.0)
    return replace(estimate, low=low, high=high)
