"""Bayes' rule: a medical test, three doors and a coin."""

from itertools import product

import numpy as np
from numpy.random import Generator

from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.bayes_rule import in_sequence, update
from bayesbook.drawing.style import EXACT, PRIOR
from bayesbook.lessons.blocks import Blocks, Exercise, Table, say
from bayesbook.lessons.checks import equal, simulated
from bayesbook.lessons.figures import axes, picture
from bayesbook.lessons.listings import code, try_it

PREVALENCE = np.array([0.01, 0.99])  # ill, healthy
POSITIVE = np.array([0.95, 0.10])
COINS, COIN_PRIOR = np.array([0.5, 0.7]), np.array([0.6, 0.4])
FLIPS = "HHTTH"
IS_HEAD = np.array([flip == "H" for flip in FLIPS])
LOG_LIKELIHOODS = np.log(np.where(IS_HEAD[:, None], COINS, 1 - COINS))  # (flips, coins)

INVITATION = r"""
It is the coin, flip by flip. Change the prior to one that doubts that the coin is fair, and then to
`[1, 0]`. Can any flips move a mind that is certain?
"""
SCRIPT = """
import numpy as np

belief = [0.6, 0.4]  # try [0.1, 0.9]
heads = np.array([0.5, 0.7])  # the fair coin, and the biased one
for flip in "HHTTH":
    product = belief * (heads if flip == "H" else 1 - heads)
    belief = product / product.sum()
    print(f"{flip}: P(fair) = {belief[0]:.3f}")
"""


def write(rng: Generator) -> Blocks:
    ill = rng.random(1_000_000) < PREVALENCE[0]
    positive = rng.random((2, len(ill))) < np.where(ill, *POSITIVE)  # two tests each
    yield from the_test(ill, positive[0])
    yield from three_doors()
    yield from flip_by_flip(rng)
    yield from try_it(INVITATION, SCRIPT)
    yield from exercises(rng, ill[positive.all(axis=0)])


def the_test(ill: Array, positive: Array) -> Blocks:
    posterior, log_evidence = update(PREVALENCE, np.log(POSITIVE))
    yield say(r"""
        One person in a hundred has a certain illness. A test comes back positive for 95% of those
        who have it, and for 10% of those who do not. Yours is positive. Guess how likely you are to
        be ill before you read on.

        ## The rule

        Write $P(A \mid B)$ for the probability of $A$ *given* that $B$ is true. We have some
        hypotheses $H$, of which exactly one holds, and some data $D$. We know how likely the data
        are under each hypothesis, and we want it the other way round.

        The probability that both $H$ and $D$ are true can be split in two ways, as
        $P(D \mid H)\,P(H)$ or as $P(H \mid D)\,P(D)$. Set them equal and divide, and you have
        *Bayes' rule*. With it comes the *law of total probability*, which adds up all the ways in
        which the data could have come about:

        $$P(H \mid D) = \frac{P(D \mid H)\,P(H)}{P(D)} \qquad P(D) = \sum_H P(D \mid H)\,P(H)$$

        The four parts have names that the rest of the book relies on.

        - The *prior* $P(H)$ is what you believed before.
        - The *likelihood* $P(D \mid H)$ is how well the hypothesis predicted the data.
        - The *evidence* $P(D)$ is how well all the hypotheses together predicted it.
        - The *posterior* $P(H \mid D)$ is what you should believe now.

        The code works in logs, where products become sums. `logsumexp` adds the products up, and
        `softmax` divides each by that total. The table does the same for our test.
        """)
    use = """
        posterior, log_evidence = update([0.01, 0.99], np.log([0.95, 0.10]))
        print(posterior.round(4), np.exp(log_evidence).round(4))
        """
    yield code(update, then=use)
    yield Table(
        "test",
        {
            "hypothesis": ["ill", "healthy"],
            "prior": PREVALENCE,
            "likelihood": POSITIVE,
            "product": PREVALENCE * POSITIVE,
            "posterior": posterior,
        },
    )
    yield say(
        """
        The products add up to the evidence: <<p_positive>> of all tests are positive. Dividing by
        it gives a chance of only <<p_ill_given_positive:.1%>> that you are ill. The healthy are so
        many that their rare false alarms outnumber the true ones by about <<false_per_true:.0f>> to
        1.
        """,
        p_positive=np.exp(log_evidence),
        p_ill_given_positive=posterior[0],
        false_per_true=posterior[1] / posterior[0],
    )
    yield simulated("That share test positive.", np.exp(log_evidence), positive, "A simulated town")
    yield simulated("That share of them are ill.", posterior[0], ill[positive], "Its positives")


def three_doors() -> Blocks:
    with np.errstate(divide="ignore"):
        posterior, _ = update(np.full(3, 1 / 3), np.log([1 / 2, 1, 0]))
    yield say(
        """
        ## Monty Hall

        A car is behind one of three doors. You pick door 1. The host, who knows where the car is,
        always opens another door with no car behind it, and tosses a coin if he has a choice. He
        opens door 3. Should you switch to door 2?

        The datum is what the host did, so ask how likely he was to do it. With the car behind door
        1 he had two doors to choose from, and the likelihood is one half. With the car behind door
        2 he was forced, and it is 1. With the car behind door 3 it is 0. The priors are equal, so
        staying wins with probability <<p_win_staying>> and switching with <<p_win_switching>>.
        """,
        p_win_staying=posterior[0],
        p_win_switching=posterior[1],
    )
    games = product((1, 2, 3), (2, 3))  # where the car is, and the door that the host's coin names
    cars = np.array([car for car, door in games if (door if door != car else 5 - door) == 3])
    yield equal("Switch.", posterior[1], np.mean(cars == 2), by="Listing every game")


def flip_by_flip(rng: Generator) -> Blocks:
    fair = in_sequence(COIN_PRIOR, LOG_LIKELIHOODS)[:, 0]
    yield say(
        """
        ## One flip at a time

        A coin is either fair, with prior probability 0.6, or biased to land heads 70% of the time.
        We flip it and see heads, heads, tails, tails, heads, or HHTTH. The posterior after each
        flip is the prior for the next, and the probability that the coin is fair runs through
        <<p_fair:.3f>>.
        """,
        p_fair=fair,
    )
    ax = axes(
        f"Five flips take P(fair) from {fair[0]:.3f} to {fair[-1]:.3f}", "flip", "P(coin is fair)"
    )
    ax.axhline(fair[0], **PRIOR, label="prior")
    ax.plot(fair, "o-", **EXACT, label="posterior")
    ax.set_xticks(range(len(fair)), ["start", *FLIPS])
    ax.set_ylim(0.3, 0.8)
    alt = "The probability of a fair coin falls with each head and rises, further, with each tail."
    yield picture(ax, "flips", alt)

    at_once, _ = update(COIN_PRIOR, LOG_LIKELIHOODS.sum(axis=0))
    yield equal("Five small updates make one big one.", fair[-1], at_once[0], "All flips at once")
    bias = rng.choice(COINS, p=COIN_PRIOR, size=400_000)
    matches = ((rng.random((len(bias), len(FLIPS))) < bias[:, None]) == IS_HEAD).all(axis=1)
    claim = "The posterior is the share of fair coins among those that give HHTTH."
    yield simulated(claim, fair[-1], bias[matches] == 0.5)
    yield say("""
        ## What it means

        Bayes' rule keeps the possible worlds that would have produced your data and discards the
        rest. Data favour a hypothesis only so far as it predicted them *better than its rivals*.
        Three heads in five lie midway between the two coins, so they leave us about where we began.
        """)


def exercises(rng: Generator, ill_if_twice_positive: Array) -> Blocks:
    twice = in_sequence(PREVALENCE, np.log([POSITIVE, POSITIVE]))[-1, 0]
    yield Exercise(
        "You take a second test, whose errors are independent of the first's. It is positive too. "
        "How likely are you to be ill now?",
        say(
            r"""
            Use the first posterior as the prior. The products are $0.0876 \times 0.95 = 0.0832$ for
            ill and $0.9124 \times 0.1 = 0.0912$ for healthy. The first over their sum is
            <<p_ill_given_two:.1%>>.
            """,
            p_ill_given_two=twice,
        ),
        simulated("That share are ill.", twice, ill_if_twice_positive, "People positive twice"),
    )
    with np.errstate(divide="ignore"):
        ignorant, _ = update(np.full(3, 1 / 3), np.log([1 / 2, 1 / 2, 0]))
    car, opened = rng.integers(1, 4, 100_000), rng.integers(2, 4, 100_000)
    yield Exercise(
        "The host has forgotten where the car is. He opens door 3 at random, and it happens to "
        "have no car. Does switching still help?",
        say(
            """
            No. The chance that he opens door 3 and shows no car is 1/2 with the car behind door 1,
            1/2 with it behind door 2, and 0 with it behind door 3. The priors are equal, so
            switching wins with probability $0.5/(0.5 + 0.5) = <<p_win_ignorant_host>>$. You see the
            same open door, but the process that produced it is different, and the likelihood
            describes the process.
            """,
            p_win_ignorant_host=ignorant[1],
        ),
        simulated("It is even.", ignorant[1], car[(opened == 3) & (car != 3)] == 2, "Such games"),
    )
