"""What a model holds, in the form that the oracle gives it."""

from tests.oracles.world import World


def held_by(model):
    """Read user by user, so that it comes from the lists and not from the log."""
    return sorted(
        (user, past.item, past.action or "", past.timestamp, past.rating, past.count)
        for user in model.users()
        for past in model.history(user)
    )


def held_in(world: World):
    times = world.times
    ratings = [(*pair, "", times[pair], rating, 1) for pair, rating in world.ratings.items()]
    done = [
        (user, item, action, time, None, count)
        for (user, item, _), (action, time, count) in world.interactions.items()
    ]
    return sorted(ratings + done)
