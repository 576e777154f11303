"""What is measured of each candidate, before it is spread and clipped. What is left out is 0."""

import math
from collections import Counter
from statistics import fmean

from tests.oracles.lists.item_stats import HALF_LIVES, stats_for
from tests.oracles.lists.profile import SESSION_PAUSE
from tests.oracles.lists.site import DAY, DONE, RATED, best
from tests.oracles.lists.sources import SEARCH_WEIGHTS


def stream_time(reader):
    return min(reader.at, reader.site.newest) if reader.site.events else reader.at


class Features:
    """Each method in `families` gives, for each candidate in turn, its values by name."""

    def __init__(self, search):
        self.search, self.rows, self.leaders = search, search.rows, search.leaders
        self.sample, self.profile, self.own = search.sample, search.profile, search.own
        self.reader, self.site = search.sample.reader, search.sample.site
        self.stats = {item: stats_for(self.reader, item) for item in self.rows}
        self.now = stream_time(self.reader)

    def by_item(self):
        families = (
            self.content,
            self.context,
            self.dislikes,
            self.own_history,
            self.popularity,
            self.quality,
            self.sums,
            self.shared_users,
            self.trends,
            self.trust_circle,
        )
        values = {item: {} for item in self.rows}
        for family in families:
            for item, found in zip(self.rows, family(), strict=True):
                values[item] |= found
        return values

    def content(self):
        text = self.sample.text
        for item in self.rows:
            values = {"profile-described": bool(text.examples)}
            if text.examples and item not in self.own:
                values["like-the-profile"] = text.cosine(item)
                values["like-the-closest"] = text.closest(item)
                values["like-the-latest"] = text.mean_cosine(text.examples[:3], item)
                values["described-alike"] = text.cosine(item) * self.sample.thinness
            yield values

    def context(self):
        profile, sample, histories = self.profile, self.sample, self.sample.histories
        values = {
            "asked-in-the-past": self.reader.at < self.site.newest - SESSION_PAUSE,
            "profile-empty": not profile.events,
        }
        if profile.events:
            values |= {
                "profile-items": math.log(len(profile.own)),
                "profile-moments": math.log(profile.baskets),
                "last-basket": math.log(profile.last_basket),
                "profile-rated": profile.ratings / len(profile.events),
                "profile-untimed": profile.is_untimed,
                "hours-away": max(self.reader.at - profile.events[0].time, 0),
                "session-items": len(profile.session) * profile.has_earlier_sessions,
                "neighbours-found": len(histories),
                "best-overlap": max(sample.share.values(), default=0),
                "history-length": fmean([math.log(it.whole) for it in histories] or [0]),
                "simultaneous": sample.basket_share,
            }
        if any(map(self.search.readiness, self.own)):
            values |= {
                "profile-repeats": profile.repeats,
                "stream-repeats": max(sample.repeated.total() / max(len(sample.voters), 1), 0.06),
                "stream-stutter": sample.stutter,
            }
        return [values] * len(self.rows)

    def dislikes(self):
        def likers(item):
            return [it.user for it in self.reader.sample(item, 128) if it.weight > 0]

        strengths, degree = {}, dict.fromkeys(self.rows, 0)
        for item, it in list(self.own.items())[:32]:
            recency = 7 / (7 + it.rank)
            share = recency / (recency + self.profile.seed_total)
            if (strength := min(max(-it.weight, 0), 1) ** 2 * share) > 0.02:
                strengths[item] = strength
        users = {item: likers(item) for item in self.rows} if strengths else {}
        for disliked in best(strengths, 8):
            theirs = likers(disliked)
            by_users = {
                item: sum(user in theirs for user in users[item])
                / math.sqrt(max(len(users[item]) * len(theirs), 1))
                for item in self.rows
            }
            by_text = {item: self.site.likeness(disliked, item) for item in self.rows}
            for cosines, least in (by_users, 0.1), (by_text, 0.4):
                highest = max([least, *(cosines[item] for item in self.leaders)])
                for item in self.rows:
                    closeness = min(cosines[item] / highest, 1) ** 4
                    degree[item] = max(degree[item], strengths[disliked] * closeness)
        return [{"like-a-dislike": degree[item]} for item in self.rows]

    def own_history(self):
        for item in self.rows:
            shown = {"shown-before": math.log(max(self.profile.impressions.get(item, 0), 1))}
            yield shown | (self.own_item(item) if item in self.own else {})

    def own_item(self, item):
        def kind_of(event):
            return "weak" if event.weight < 2.5 else "medium" if event.weight < 4.5 else "strong"

        profile, sample, it = self.profile, self.sample, self.own[item]
        seconds = [max(self.reader.at - event.time, 0) for event in it.events]
        voters = self.search.sums[item]["neighbour-count"] * len(sample.voters)
        voters /= max(len(sample.histories), 1)
        kinds = (
            Counter(map(kind_of, it.events)) if len(set(map(kind_of, profile.events))) > 1 else {}
        )
        return {f"own-{kind}-actions": count for kind, count in kinds.items()} | {
            "own": 1,
            "own-count": math.log(len(it.ages)),
            "own-strength": math.log(it.weight),
            "own-is-last": it.ages[0] == 0,
            "own-in-session": item in profile.session,
            "own-last-age": it.ages[0],
            "own-first-age": it.ages[-1],
            "own-hours-since": seconds[0],
            "own-lately": profile.share_of_baskets(item, lambda age: 0.75**age),
            "own-frequency": profile.share_of_baskets(item, lambda age: 0.9**age),
            "own-habit": profile.habit(item),
            "own-this-week": sum(0.5 ** (ago / (7 * DAY)) for ago in seconds),
            "others-return": (sample.returners[item] + 0.3) / (voters + 2),
            "seldom-repeated": math.log(self.search.readiness(item)),
        }

    def popularity(self):
        site, profile = self.site, self.profile
        by_kind = ([it.item for it in site.events if it.kind == kind] for kind in (DONE, RATED))
        items = max(by_kind, key=len)
        usual = math.log(max(len(items), 1) / max(len(set(items)), 1))
        of_seeds = sum(math.log(site.size(it)) * self.own[it].recent for it in profile.seeds)
        of_profile = of_seeds / (profile.seed_total or 1) - usual
        last = site.size(profile.seeds[0]) if profile.seeds else 0
        tops = [
            stats_for(self.reader, it) for some in self.search.popular.values() for it in some[:2]
        ]
        top = {
            name: max([0, *(it.decayed_at(name, self.now) for it in tops)]) for name in HALF_LIVES
        }
        recent = {
            item: {
                name: it.decayed[name] * 0.5 ** (max(self.now - it.last, 0) / seconds)
                for name, seconds in HALF_LIVES.items()
            }
            for item, it in self.stats.items()
        }
        most = {name: max([top[name], *(recent[it][name] for it in self.leaders)]) for name in top}
        for item in self.rows:
            users = math.log(self.stats[item].users + 0.5)
            yield {
                "popularity": users - usual,
                "popularity-over-profile": users - usual - of_profile,
                "popularity-over-last": users - math.log(last + 0.5),
                "profile-popularity": of_profile,
                "last-holders": math.log1p(min(last, 250)),
                "traffic-day": math.log(top["day"] + 0.4),
            } | {
                f"recent-users-{name}": math.log((recent[item][name] + 0.4) / (most[name] + 0.4))
                for name in HALF_LIVES
            }

    def quality(self):
        site, leaders = self.site, [self.stats[item] for item in self.leaders]
        visitors = max(sum(len(it.strengths) for it in leaders), 1)
        usual_buyers = sum(it.buyers for it in leaders) / visitors
        usual_strength = sum(sum(it.strengths) for it in leaders) / visitors

        def against(usual, total, count):
            return math.log(((total + 8 * usual) / (count + 8) + 0.01) / (usual + 0.01))

        for it in self.stats.values():
            yield {
                "mean-rating": site.appeal(it.raters) - site.place(site.usual_rating),
                "conversion": against(usual_buyers, it.buyers, len(it.strengths)),
                "engagement": against(usual_strength, sum(it.strengths), len(it.strengths)),
                "passed-over": it.passed_over / (it.users + 8),
            }

    def sums(self):
        search, whole = self.search, ("next", "soon-after", "soon-before", "neighbour-count")
        for item in self.rows:
            sums, share = search.sums[item], search.score[item] / max(search.best_score, 1e-3)
            yield (
                {name: sums[name] / search.highest[name] for name in SEARCH_WEIGHTS}
                | {name: sums[name] for name in whole}
                | {"search-score": math.log(share + 0.003)}
            )

    def shared_users(self):
        sample, seeds, search = self.sample, self.profile.seeds, self.search
        users = {item: self.reader.sample(item, self.reader.share_of(48)) for item in self.rows}
        size = {item: len(users[item]) + 3 for item in self.rows}
        known = {item: [it for it in users[item] if it.user in sample.share] for item in self.rows}
        push, pushed = Counter(), Counter()
        for item in self.leaders:
            if item not in self.own:
                push[item] = search.score[item] / search.best_score / math.sqrt(size[item])
                for it in known[item]:
                    pushed[it.user] += push[item]
        alike, coherence = {}, {}
        for item, theirs in known.items():
            alike[item] = sum(sample.similarity[it.user] * max(it.weight, 0) for it in theirs)
            alike[item] /= size[item]
            coherence[item] = sum(
                (pushed[it.user] - push[item]) * sample.damping[it.user] for it in theirs
            )
            coherence[item] /= math.sqrt(size[item])
        best_alike, best_coherence = (max([1e-12, *map(it.get, push)]) for it in (alike, coherence))
        latest_total = sum(self.own[seed].latest for seed in seeds)
        for item in self.rows:
            both = Counter(seed for it in known[item] for seed in set(sample.seeds_of[it.user]))
            cosines = {it: both[it] ** 2 / sample.users_read[it] / size[item] for it in seeds[:32]}
            yield {
                "holders-alike": alike[item] / best_alike,
                "coherence": coherence[item] / best_coherence,
                "shared-holders": sum(
                    it * self.own[seed].recent / self.profile.seed_total
                    for seed, it in cosines.items()
                ),
                "shared-with-latest": sum(
                    it * self.own[seed].latest / latest_total for seed, it in cosines.items()
                ),
            }

    def trends(self):
        at, sizes = self.reader.at, {"short-trend": 12, "long-trend": 48}

        def pace(stats, users):
            share = (min(len(stats.times), users) + 1) / (len(stats.times) + 1)
            return math.log(share / stats.span(users, at))

        tried = [self.stats[item] for item in self.leaders[:20] if self.stats[item].times]
        usual = {name: fmean(pace(it, sizes[name]) for it in tried) for name in sizes if tried}
        for it in self.stats.values():
            if not it.times:
                yield {"no-users": 1}
                continue
            yield {name: pace(it, sizes[name]) - usual[name] for name in usual} | {
                "age": max(self.now - it.first, 0),
                "idleness": math.sqrt(abs(at - it.last) / it.span(12, at)),
            }

    def trust_circle(self):
        trusted = self.search.trusted
        for item in self.rows:
            share = trusted.get(item, 0) / max(trusted.values(), default=1)
            is_alone = item in trusted and not self.profile.events
            yield {"trusted-users": share, "trusted-users-alone": (1 + share) * is_alone}
