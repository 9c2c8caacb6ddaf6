"""The tuned constants for finding and removing styles. `benchmarks/styles.py` ablates them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StyleConstants:
    """The tuned constants for styles.

    Distances between looks are in standard deviations. Shared content is measured by `offsets.shared_content`.
    """

    # Colour casts
    cast_step: float = 0.015  # The hues of one cast are joined by steps this short.
    most_strays: float = 0.05  # the share of pictures whose background may be of no cast

    # Cutting the looks into groups
    # The numbers of clusters to start from. Merging is greedy, so one start may miss what another finds.
    first_cuts: tuple[int, ...] = (4, 8)
    components: int = 16  # principal components kept of the look, and of the content
    pictures_a_component: int = 15
    price_of_a_group: float = 0.0005  # Any further group makes the styles a little more alike by chance.
    sizeable: float = 0.5  # A look may be a class if it has this share of a mean class's pictures.

    # What a split of the looks needs to pass for a style
    # The most pictures halfway between two groups, as a share of those at the sparser centre.
    deepest_valley: float = 0.2
    least_apart_in_grey: float = 1.5
    least_shared: float = 0.12
    # This is divided by the root of the smaller group's size, and added to `least_shared`.
    doubt: float = 0.45
    # Looks that are nearer than this may be a few tight classes, so the next two limits apply.
    clearly_apart: float = 6.1
    fewest_if_near: int = 60
    least_shared_if_near: float = 0.3

    # Removal
    least_shared_to_match: float = 0.11  # Groups that share less are aligned by their means.
    cluster_sharpness: float = 10.0  # multiplies the cosines in the soft k-means that balances those means
    cluster_padding: float = (
        3.0  # images added to each cluster of a group, so that a few strays cannot dominate
    )
    neighbours: float = 0.1  # the share of a group among which a picture's matches are sought
    matching_rounds: int = 3
    halved_at: float = 0.015  # A direction is halved if matched pictures vary this much along it.
    shrinking_rounds: int = 2  # The second matching gains from the first shrinking.
    share_of_class: float = 0.6  # For shrinking, a picture has fewer matches than its class has pictures,
    fewest_neighbours: float = 0.02  # but at least this share of a group.


STYLE = StyleConstants()
