"""An insect that the photo's edge cuts. The insects are drawn."""

from support.asking import ask
from support.scenes import insect, photo, scatter
from trapline.review.material import gather


def test_an_insect_that_the_edge_cuts_is_counted_and_named_but_teaches_no_name(trap):
    insects = [*scatter(5, kinds=("fly",)), insect("fly", 400, 40)]
    for _ in range(3):
        trap.show(photo(insects)[34:])
    cut = min(trap.on_card, key=lambda one: trap.on_card[one].box[1])
    assert (len(trap.on_card), trap.on_card[cut].box[1] < 3) == (6, True)
    ask(trap, "reject", catches=[cut], label="whitefly")
    assert [one.rejected for one in gather(trap.db).examples] == [True]
    ask(trap, "name", catches=list(trap.on_card), label="fly")
    assert (trap.cards()[0].counts["fly"], len(gather(trap.db).examples)) == (6, 5)
