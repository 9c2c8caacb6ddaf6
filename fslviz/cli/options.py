"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Data = Annotated[str, Argument(metavar="DATA", help="The data set: demo.")]
Backbones = Annotated[
    str | None, Option("--backbone", metavar="NAMES", help="With commas between.  [default: resnet18,dinov2]")
]
Space = Annotated[str, Option(metavar="adapted|raw", help="The feature space.")]
Way = Annotated[int, Option(help="Classes in an episode.")]
Shot = Annotated[int, Option(help="Labelled images a class.")]
Queries = Annotated[int, Option(help="Images to classify, a class.")]
Episodes = Annotated[int, Option(help="How many episodes to run.")]
Seed = Annotated[int, Option(help="The same seed draws the same episodes.")]
Split = Annotated[str, Option(metavar="train|val|test", help="Whose classes to draw.")]
SupportDomain = Annotated[str | None, Option(metavar="D", help="Draw the support from this domain alone.")]
QueryDomain = Annotated[str | None, Option(metavar="D", help="Draw the queries from this domain alone.")]
Imbalance = Annotated[
    float | None, Option(metavar="ALPHA", help="Share the queries among the classes by Dirichlet(ALPHA).")
]
Lam = Annotated[
    float | None,
    Option(metavar="X", help="GPN's weight on the support mean.  [default: 0.5 at one shot, 0.7 at five]"),
]
